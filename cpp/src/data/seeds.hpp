// Starting partitions from seed rows.
#pragma once

#include "base/random.hpp"

namespace mixscout {

struct Seeds {
  Matrix centres;
  Labels nearest;  ///< The seed of each point.
};

/// Adds points to the `fixed` seeds until there are `count`, or no different point is left. With
/// `spread_out` a point's chance is its weight times its squared distance from the seeds so far
/// (k-means++); otherwise just its weight.
Seeds choose_seeds(const Matrix& points, const Vector& weights, Index count, Random& random,
                   bool spread_out = true, const Matrix& fixed = {});

}  // namespace mixscout
