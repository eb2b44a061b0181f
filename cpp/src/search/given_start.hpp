// Starts that the options name, which are followed with no search.
#pragma once

#include "base/random.hpp"
#include "search/plan.hpp"

namespace mixscout {

/// The starting mixture under one covariance model. What the options' start leaves out comes from
/// their seeding. `rows` are all the data.
Mixture starting_mixture(const Plan& plan, const RowSet& rows, CovarianceModel model,
                         Random& random);

}  // namespace mixscout
