// Draws from the laws that several families need.
#pragma once

#include "base/random.hpp"

namespace mixscout {

/// A Poisson count.
double draw_count(double rate, Random& random);

/// From the gamma law of this shape and of scale 1.
double draw_gamma(double shape, Random& random);

}  // namespace mixscout
