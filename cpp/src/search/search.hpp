// The search for the number of components, the covariance model and the best optimum.
#pragma once

#include "search/trials.hpp"

namespace mixscout {

/// Searches the working sample, then a larger sample, then looks in all the data for rare classes.
/// `whole` is all the data: its E step is done for the result.
Fit search(const Plan& plan, const RowSet& whole, TrialLog& log);

}  // namespace mixscout
