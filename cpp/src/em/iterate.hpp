// The iterations: EM and CEM climb, and SEM wanders.
#pragma once

#include <limits>

#include "em/problem.hpp"

namespace mixscout {

inline Assignment assignment_of(Algorithm algorithm) {
  if (algorithm == Algorithm::sem) return Assignment::drawn;
  return algorithm == Algorithm::cem ? Assignment::hard : Assignment::soft;
}

struct Climb {
  Index max_steps = 0;
  /// It has converged when the log-likelihood is estimated to be this near its limit.
  double tolerance = 0;
  /// It is given up once the score is not expected to fall below this.
  double bar = std::numeric_limits<double>::infinity();
  Index plain_steps = 0;  ///< Slow convergence is extrapolated after so many steps.
  /// Components that are too small are removed, down to this many.
  Index least_k = std::numeric_limits<Index>::max();
  Assignment assignment = Assignment::soft;
  Stage stage = Stage::search;
};

/// Takes M and E steps from a fit whose E step is done. Returns whether it converged.
bool climb(const Problem& problem, Fit& fit, const Climb& rules);

struct Chain {
  Index max_steps = 0;
  /// It ends after so many steps that bring no better iterate.
  Index patience = std::numeric_limits<Index>::max();
  bool size_rule = false;
  std::uint64_t seed = 0;
};

/// Runs SEM from the fit's mixture, and leaves the iterate of highest likelihood at the final k.
/// Returns whether it ran out of patience.
bool wander(const Problem& problem, Fit& fit, const Chain& rules);

/// Adds the fit's last E step to its history, and tells the caller's hook.
void record(const Problem& problem, Fit& fit, Stage stage);

}  // namespace mixscout
