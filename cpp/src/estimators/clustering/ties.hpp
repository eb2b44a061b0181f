// Tied values, which components must not take for groups.
#pragma once

#include <vector>

#include "mixscout/types.hpp"

namespace mixscout {

/// For each column, the variance of an error that spreads its tied values over the steps between
/// them. The step is the widest that a tenth of the rows have, since those of log counts differ.
Vector tie_variances(const Matrix& points, const Vector& weights);

/// The columns with two values, if there are several. Those whose values exclude each other are
/// left out: they are the dummies of one category.
std::vector<Index> yes_no_columns(const Matrix& points);

}  // namespace mixscout
