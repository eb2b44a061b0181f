// The E step: from parameters to statistics, in one pass over the rows.
#pragma once

#include "em/objective.hpp"

namespace mixscout {

/// The share of the rows that a noise component starts with, unless the start gives one.
inline constexpr double kStartingNoiseWeight = 0.1;

struct EStep {
  Assignment assignment = Assignment::soft;
  std::uint64_t draw_key = 0;
  /// The book's rule: rows that a draw gives to undersized components are drawn again.
  bool redraws_undersized = false;
  std::optional<MomentOrder> order = std::nullopt;  ///< Empty: what the M step needs.
  Index n_least_likely = 0;
  /// Results for each row, such as responsibilities. For rows in memory only.
  kernels::Outputs outputs = {};
};

/// The statistics of the rows under the mixture. If the objective has no background, the mixture's
/// own applies.
Statistics e_step(const RowSet& rows, const Objective& objective, const Mixture& mixture,
                  const EStep& step = {});

/// Sets the fit's statistics, score and admissibility from its mixture.
void e_step(const RowSet& rows, const Objective& objective, Fit& fit, const EStep& step = {});

/// One row for each row of the table, and one column for each component and for any noise.
Matrix responsibilities(const RowSet& rows, const Objective& objective, const Mixture& mixture);

/// The E step of a start: the statistics of the rows' starting labels or responsibilities, summed
/// about `pivots`, which hold a point near the rows of each component.
Statistics starting_e_step(const RowSet& rows, const Objective& objective, const Mixture& blank,
                           Matrix pivots, const EStep& step = {});

}  // namespace mixscout
