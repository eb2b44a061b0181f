// From a partition of the rows to a mixture on all the columns, with its covariance model and rank.
#pragma once

#include "estimators/wide/subspace.hpp"
#include "mixscout/predictor.hpp"

namespace mixscout {

/// The best of the plan's models for k components that have these rows, after an E step on the rows
/// at hand. Outliers belong to no component.
Fit lifted_fit(const Plan& plan, const RowsAtHand& hand, const Assignments& partition, Index k,
               const Labels& classes = {});

/// The summary of a fit in the subspace, with its components lifted. No EM follows, so that they
/// stay what the rest of that fit knows them as.
MixtureSummary lifted_summary(const Plan& plan, const RowsAtHand& hand,
                              const Assignments& partition, MixtureSummary narrow);

/// For a public call that is a part of the runtime's: it has the same threads, and is interrupted
/// with it.
Control within(Runtime& runtime);

}  // namespace mixscout
