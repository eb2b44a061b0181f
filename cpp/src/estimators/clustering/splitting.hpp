// Makes more components of those that a clustering has.
#pragma once

#include "estimators/clustering/cells.hpp"

namespace mixscout {

struct ComponentFit {
  Fit fit;
  Cells cells;
};

/// Takes an EM step, and splits the components that have a valley or a knot inside, until none has.
ComponentFit refit_components(const Plan& plan, const RowSet& rows, Fit fit);

/// Halves the widest components until `count` of them have rows. No EM follows, which would let
/// the halves of one group coincide.
ComponentFit with_at_least(Index count, const Plan& plan, const RowSet& rows, ComponentFit fitted);

/// The fit of a partition, after an M step and an E step. Rows in no part are left out.
Fit fit_of_partition(const Plan& plan, const RowSet& rows, CovarianceModel model,
                     const std::vector<std::vector<Index>>& parts);

/// The moments of some rows of the table, for one component or, with `sides`, for two.
std::vector<Moments> moments_of(const Plan& plan, const RowSet& rows, CovarianceModel model,
                                const std::vector<Index>& members, const Labels& sides = {});

}  // namespace mixscout
