// From MixtureOptions::fixed, which names parts of a start, to the known values of a plan.
#pragma once

#include "search/plan.hpp"

namespace mixscout {

/// Throws std::invalid_argument unless `fixed` names parts that the start has and the family can
/// hold.
void check_fixed(const MixtureOptions& options);

/// Gives a plan, whose data is prepared, the known values and their seeds.
void add_known(const MixtureOptions& options, Plan& plan);

/// The options as a plan holds them. A start that is followed gives the number of components, one
/// that is searched is left out, and the covariance models are those that can hold the known ones.
MixtureOptions with_start_resolved(MixtureOptions options);

}  // namespace mixscout
