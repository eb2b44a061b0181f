// The route to hundreds of groups. Among many evenly spread groups no single split pays until the
// components are nearly as small as the groups, so the score cannot lead there. Instead the seeds
// are doubled for as long as a test finds the rows clumped beyond what the mixture explains.
#pragma once

#include "search/seeding.hpp"

namespace mixscout {

struct Clumps {
  Index k = 0;  ///< So many seeds explained them, or were the most that the rows allow.
  /// Takes an embedded row to the space in which they show, and are round.
  Matrix projection;
};

/// Nothing unless the rows, which are a table, may hold many groups that the fit hides.
std::optional<Clumps> find_clumps(const Plan& plan, const RowSet& rows, const Fit& fit,
                                  Random& random);

/// A blank mixture with a shared covariance, and the statistics of a seed's rows for each
/// component.
Fit seeded_in(const Plan& plan, const RowSet& rows, const Clumps& clumps, Random& random);

}  // namespace mixscout
