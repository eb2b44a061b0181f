// The one loop that EM, CEM and SEM share.
#pragma once

#include <functional>
#include <limits>

#include "base/random.hpp"
#include "em/e_step.hpp"
#include "em/m_step.hpp"

namespace mixscout {

inline Assignment assignment_of(Algorithm algorithm) {
  if (algorithm == Algorithm::sem) return Assignment::drawn;
  return algorithm == Algorithm::cem ? Assignment::hard : Assignment::soft;
}

enum class Status : std::uint8_t {
  converged,
  max_steps,
  abandoned,  ///< See IterateOptions::abandon_above and partial_m_step.
  stopped,    ///< By the caller's hook or clock.
};

inline constexpr Index kNever = std::numeric_limits<Index>::max();

/// By default: exactly max_steps plain EM steps, in which no component is removed.
struct IterateOptions {
  Index max_steps = 0;
  Assignment assignment = Assignment::soft;
  /// It has converged when the log-likelihood is estimated to be this near its limit.
  double tolerance = 0;
  /// It is given up once the score is not expected to fall below this.
  double abandon_above = std::numeric_limits<double>::infinity();
  Index accelerate_after = kNever;  ///< Plain steps before slow convergence calls for SQUAREM.
  Index least_k = kNever;           ///< Undersized components are removed, down to this many.
  /// A component that drew too few rows to be estimated keeps its parameters for that step.
  bool spares_starved = false;
  std::optional<Stage> stage = Stage::search;  ///< Empty: the steps are not recorded.

  Random* random = nullptr;         ///< Gives each step the key of its draw.
  bool redraws_undersized = false;  ///< See EStep.
  /// If given, the result is the iterate of highest likelihood at the final k, not the last one,
  /// and the chain has converged after so many steps with no better iterate.
  std::optional<Index> patience = std::nullopt;

  /// If given, it takes the place of m_step(), and may return false to abandon the fit.
  std::function<bool(Fit&)> partial_m_step = {};
  std::optional<MomentOrder> order = std::nullopt;  ///< The moments that it needs.
};

/// Alternates M and E steps, from the fit's statistics. A blank mixture gets at least one step.
Status iterate(const RowSet& rows, const Objective& objective, Fit& fit,
               const IterateOptions& options);

/// Adds the fit's last E step to its history, and tells the caller's hook.
void record(const RowSet& rows, Fit& fit, Stage stage = Stage::search);

}  // namespace mixscout
