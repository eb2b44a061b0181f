// Rounds of paths from fresh seeds on one table, until more would add nothing.
#pragma once

#include "search/refiner.hpp"

namespace mixscout {

/// The best fit to the refiner's table.
Fit run_rounds(const Refiner& refiner);

}  // namespace mixscout
