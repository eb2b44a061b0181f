#include "base/runtime.hpp"

#include <utility>

#include "base/require.hpp"
#include "mixscout/config.hpp"
#include "mixscout/limits.hpp"

namespace mixscout {
namespace {

using namespace std::chrono_literals;

/// 0 on the thread that made the call.
thread_local int this_worker = 0;
/// The outermost, since the runtimes of inner calls have no hooks.
thread_local Runtime* this_call = nullptr;

/// Unwinds a task after another has failed. It never reaches the caller.
struct Cancelled : std::exception {};

/// Passes follow each other within microseconds, far sooner than a sleeping thread wakes.
template <class Condition>
bool spin_until(Condition&& condition) {
  const auto deadline = std::chrono::steady_clock::now() + 200us;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

}  // namespace

Runtime::Runtime(const Control& control)
    : control_(control),
      started_(Clock::now()),
      last_poll_(started_),
      n_threads_(control.n_threads),
      buffers_(1) {
  require(n_threads_ >= 0 && n_threads_ <= kMaxThreads, "n_threads must be from 1 to ", kMaxThreads,
          ", not ", n_threads_);
  require(!control.max_time || *control.max_time > 0, "max_time must be positive");
  if (this_call == nullptr) this_call = this;
}

Runtime::~Runtime() {
  if (this_call == this) this_call = nullptr;
  if (workers_.empty()) return;
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
    ++generation_;
  }
  wake_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

int Runtime::n_threads() {
  if (n_threads_ == 0) n_threads_ = default_threads();
  return n_threads_;
}

void Runtime::parallel_for(Index count, const std::function<void(Index)>& body, bool worthwhile) {
  if (count < 2 || !worthwhile || body_ != nullptr || n_threads() == 1) {
    for (Index task = 0; task < count; ++task) {
      poll();
      body(task);
    }
    return;
  }
  start_workers(static_cast<int>(std::min<Index>(count, n_threads_)) - 1);
  {
    const std::scoped_lock lock(mutex_);
    body_ = &body;
    count_ = count;
    next_ = 0;
    working_ = static_cast<int>(workers_.size());
    ++generation_;
  }
  wake_.notify_all();
  take_tasks();
  await_workers();
  body_ = nullptr;
  if (failed_.exchange(false)) std::rethrow_exception(std::exchange(error_, nullptr));
}

void Runtime::start_workers(int count) {
  while (std::ssize(workers_) < count) {
    buffers_.emplace_back();
    workers_.emplace_back(&Runtime::serve, this, static_cast<int>(workers_.size()) + 1,
                          generation_.load());
  }
}

void Runtime::serve(int worker, std::uint64_t seen) {
  this_worker = worker;
  this_call = this;
  for (;; ++seen) {
    const auto called = [&] { return generation_ != seen; };
    if (!spin_until(called)) {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, called);
    }
    if (closing_) return;
    take_tasks();
    if (--working_ == 0) {
      const std::scoped_lock lock(mutex_);
      done_.notify_one();
    }
  }
}

void Runtime::take_tasks() {
  try {
    for (Index task = next_++; task < count_; task = next_++) {
      poll();
      (*body_)(task);
    }
  } catch (...) {
    fail();
  }
}

void Runtime::fail() {
  const std::scoped_lock lock(mutex_);
  if (!error_) error_ = std::current_exception();
  failed_ = true;
}

void Runtime::await_workers() {
  const auto finished = [&] { return working_ == 0; };
  if (spin_until(finished)) return;
  while (!finished()) {
    try {
      poll();
    } catch (...) {
      fail();
    }
    std::unique_lock lock(mutex_);
    done_.wait_for(lock, 25ms, finished);
  }
}

void Runtime::poll() {
  if (failed_) throw Cancelled();
  // A runtime with no workers may have been made on a worker of another, which is its caller.
  const bool is_caller = this_worker == 0 || workers_.empty();
  if (!is_caller || !control_.poll || Clock::now() - last_poll_ < 50ms) return;
  control_.poll();
  last_poll_ = Clock::now();
}

void poll_this_call() {
  if (this_call != nullptr) this_call->poll();
}

void Runtime::report(const Iteration& iteration) {
  if (control_.on_iteration && stop_ == Termination::converged &&
      control_.on_iteration(iteration)) {
    stop_ = Termination::callback;
  }
}

bool Runtime::stopped() {
  if (control_.max_time && stop_ == Termination::converged &&
      std::chrono::duration<double>(Clock::now() - started_).count() > *control_.max_time) {
    stop_ = Termination::max_time;
  }
  return stop_ != Termination::converged;
}

Termination Runtime::termination(Termination otherwise) const {
  return stop_ != Termination::converged ? stop_.load() : otherwise;
}

std::byte* Runtime::workspace(Index bytes) {
  // A runtime with no workers may have been made on a worker of another.
  Buffer& buffer = buffers_[workers_.empty() ? 0 : this_worker];
  if (buffer.size < bytes) {
    buffer.bytes.reset(new std::byte[bytes]);
    buffer.size = bytes;
  }
  return buffer.bytes.get();
}

}  // namespace mixscout
