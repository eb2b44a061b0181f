// A whole fit under a plan, in the two halves between which other estimators do their own work.
#pragma once

#include "estimators/mixture/planning.hpp"

namespace mixscout {

/// Searches or follows the start, and makes the final run. The mixture has the informative columns
/// only. For `assignments` see selection_of().
MixtureSummary run_plan(const Plan& plan, const Data& data, Runtime& runtime,
                        Assignments* assignments = nullptr);

/// The mixture on all the data's columns, with the objective's outlier rule.
Mixture published(const Plan& plan, Mixture mixture);

}  // namespace mixscout
