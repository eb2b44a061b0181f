// Rounds of paths from fresh seeds on one table, until more would add nothing.
#pragma once

#include "search/refiner.hpp"

namespace mixscout {

/// The best fit to the refiner's table. For `proposed` see search().
Fit run_rounds(const Refiner& refiner, const Matrix& proposed = {});

}  // namespace mixscout
