// The different values of a column.
#pragma once

#include <vector>

#include "mixscout/types.hpp"

namespace mixscout {

struct Levels {
  std::vector<double> values;  ///< Ascending.
  std::vector<Index> of_row;   ///< Each row's place among them. That of NaN is far past the end.
};

Levels levels_of(const Vector& column);

}  // namespace mixscout
