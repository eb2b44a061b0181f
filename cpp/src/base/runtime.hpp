// The threads, hooks and clock of one public call.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "mixscout/control.hpp"

namespace mixscout {

/// Threads start at the first parallel loop and end with the call, so a fork finds none alive.
class Runtime {
 public:
  /// `control` must outlive the runtime.
  explicit Runtime(const Control& control);
  ~Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  /// Calls body(0) ... body(count - 1) in any order, on one thread if this is inside another loop
  /// or not `worthwhile`. The first exception cancels the rest and is thrown again here.
  void parallel_for(Index count, const std::function<void(Index)>& body, bool worthwhile = true);

  /// As parallel_for, for bodies that call report(). If anyone listens, they run in order.
  void parallel_tasks(Index count, const std::function<void(Index)>& body) {
    parallel_for(count, body, !control_.on_iteration);
  }

  /// Lets the caller interrupt. It is cheap, and any thread may call it.
  void poll();

  void report(const Iteration& iteration);

  /// Whether the callback or the clock has asked for the best model so far.
  [[nodiscard]] bool stopped();
  /// The reason if stopped() has been true, otherwise `otherwise`.
  [[nodiscard]] Termination termination(Termination otherwise) const;

  /// Scratch memory of the current thread, valid until its next call of this function.
  std::byte* workspace(Index bytes);

  [[nodiscard]] int n_threads();

 private:
  using Clock = std::chrono::steady_clock;
  struct Buffer {
    std::unique_ptr<std::byte[]> bytes;  // NOLINT(*-avoid-c-arrays): a vector would zero it.
    Index size = 0;
  };

  void start_workers(int count);
  void serve(int worker, std::uint64_t seen);
  void take_tasks();
  void fail();
  void await_workers();

  const Control& control_;
  Clock::time_point started_, last_poll_;
  int n_threads_;
  std::atomic<Termination> stop_{Termination::converged};

  std::vector<std::thread> workers_;
  std::vector<Buffer> buffers_;
  std::mutex mutex_;
  std::condition_variable wake_, done_;
  std::atomic<std::uint64_t> generation_{0};
  std::atomic<bool> closing_{false}, failed_{false};
  std::atomic<int> working_{0};
  std::atomic<Index> next_{0};
  Index count_ = 0;
  const std::function<void(Index)>* body_ = nullptr;
  std::exception_ptr error_;
};

/// Runtime::poll() for the public call that this thread serves, if any. It is for long loops of
/// algebra, which have no other use for a runtime.
void poll_this_call();

}  // namespace mixscout
