// How a call runs: its threads, and the hooks that watch or stop it.
#pragma once

#include <functional>
#include <optional>

#include "mixscout/types.hpp"

namespace mixscout {

/// What an iteration was part of.
enum class Stage : std::uint8_t { search, sem, em, cem };

/// The record of one iteration.
struct Iteration {
  Index iteration = 0;  ///< Counted from 1.
  Stage stage = Stage::em;
  Index n_components = 0;
  /// Mean log-likelihood of a row before the iteration's update; J for k-means.
  double objective = 0;
};

/// Why a fit ended.
enum class Termination : std::uint8_t {
  converged,
  max_iter,
  max_time,
  callback,
  degenerate,  ///< With a component that has collapsed, or is below the least size asked for.
};

struct Control {
  /// 0 means default_threads(). The number of threads changes no bit of any result.
  int n_threads = 0;
  /// Called on the calling thread about every 50 ms. Throw from it to abandon the call.
  std::function<void()> poll;
  /// Called on the calling thread after each iteration. Return true to take the best model so far.
  std::function<bool(const Iteration&)> on_iteration;
  /// Seconds after which a fit returns the best model so far.
  std::optional<double> max_time;
};

}  // namespace mixscout
