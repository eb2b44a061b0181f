// Runs the fused kernel over blocks of rows, on the call's threads.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <optional>
#include <tuple>

#include "base/runtime.hpp"
#include "engine/packed_density.hpp"

namespace mixscout {

/// A request, with the packed forms of its parameters made as they are needed. It may be shared
/// between threads. Blocks depend on the shape alone and are summed in order, so the number of
/// threads changes no bit.
class CompiledPass {
 public:
  /// `request` must outlive this.
  CompiledPass(const PassSpec& request, Index n_data_columns);

  /// Throws DataError at an invalid value. `assignment` overrides the request's.
  Statistics run(const Samples& samples, Runtime& runtime, const kernels::Outputs& outputs = {},
                 std::optional<Assignment> assignment = {}) const;

 private:
  template <class T>
  struct Cached {
    std::once_flag once;
    std::unique_ptr<PackedDensity<T>> packed;
  };

  template <class T>
  const PackedDensity<T>& packed(bool handles_missing) const;

  const PassSpec& request_;
  Index n_data_columns_;
  mutable std::tuple<std::array<Cached<double>, 2>, std::array<Cached<float>, 2>> cache_;
};

/// A request and its compiled pass, made at the first use.
class LazyPass {
 public:
  template <class MakeRequest>
  const CompiledPass& get(Index n_columns, MakeRequest&& make_request) const {
    std::call_once(once_, [&] {
      request_ = make_request();
      pass_ = std::make_unique<CompiledPass>(request_, n_columns);
    });
    return *pass_;
  }

 private:
  mutable std::once_flag once_;
  mutable PassSpec request_;
  mutable std::unique_ptr<CompiledPass> pass_;
};

inline Statistics run_pass(const Samples& samples, const PassSpec& request, Runtime& runtime,
                           const kernels::Outputs& outputs = {}) {
  return CompiledPass(request, samples.columns).run(samples, runtime, outputs);
}

}  // namespace mixscout
