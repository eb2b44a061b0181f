// Promising ways to cut one class in two.
#pragma once

#include <vector>

#include "data/table.hpp"

namespace mixscout {

struct CutKinds {
  /// Along the least and most heavy-tailed directions of the whitened class, which show parallel
  /// groups whatever their orientation.
  bool whitened = true;
  /// Along the principal axis, and along the column that looks most like two groups.
  bool scaled = true;
  bool radial = false;  ///< Into a core and a halo.
};

/// Each column's kurtosis less its squared skewness, which is 1 for two points and 3 for a
/// Gaussian. What `variances` have beyond the rows' own counts as Gaussian, so a binary column is
/// not least.
Vector bimodalities(const Matrix& centred, const Vector& shares, const Vector& variances);

/// Different partitions of the rows, as labels 0 and 1, none with an empty side. The rows have no
/// NaN. `scale` gives the units for the scaled kinds, and `floor` is added to the variances.
std::vector<Labels> candidate_cuts(const Table& members, const Vector& scale, const Vector& floor,
                                   CutKinds kinds);

}  // namespace mixscout
