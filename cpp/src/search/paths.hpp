// The two routes to a good model: down from too many components, and up from one.
#pragma once

#include "search/refiner.hpp"
#include "search/seeding.hpp"

namespace mixscout {

/// The repaired SEM: from a seeded fit, it alternates a few draws and EM steps with merges of the
/// pairs that lose least. Returns the best fit on the way.
Fit descend(const Refiner& refiner, Fit seeded, Random& random);

/// The divisive start: it splits while that helps, and a little further.
Fit divide(const Refiner& refiner, CovarianceModel model, Index most_k, Random& random);

}  // namespace mixscout
