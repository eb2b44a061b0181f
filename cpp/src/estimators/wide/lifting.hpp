// From a partition of the rows to a mixture on all the columns, with its covariance model and rank.
#pragma once

#include "estimators/wide/subspace.hpp"
#include "mixscout/predictor.hpp"

namespace mixscout {

/// The best of the plan's models for k components that have these rows; outliers belong to none.
/// It has no classes.
Mixture lifted(const Plan& plan, const RowsAtHand& hand, const Assignments& partition, Index k);

}  // namespace mixscout
