// The M step: from statistics to parameters.
#pragma once

#include "em/objective.hpp"

namespace mixscout {

/// Sets the parameters of `mixture`, whose other fields say what to estimate. A component with no
/// more than `starved_mass` keeps the parameters that it had, but for its weight.
void m_step(const Objective& objective, const Statistics& statistics, Mixture& mixture,
            double starved_mass = 0);

/// The part of the log-likelihood that labelled rows owe to their classes' proportions.
double label_log_likelihood(const Statistics& statistics, const Mixture& mixture);

}  // namespace mixscout
