// Starts that the options name, which are followed with no search.
#pragma once

#include "em/problem.hpp"

namespace mixscout {

/// The starting mixture under one covariance model. What the options' start leaves out comes from
/// their seeding. `whole` is all the data.
Mixture starting_mixture(const Problem& whole, CovarianceModel model, Random& random);

}  // namespace mixscout
