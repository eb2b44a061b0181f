// Selecting entries, rows and columns by index.
#pragma once

#include <vector>

#include "mixscout/types.hpp"

namespace mixscout {

/// 0, 1, ... count - 1.
std::vector<Index> first_indices(Index count);

/// The entries, columns or rows that `indices` name.
Vector take(const Vector& values, const std::vector<Index>& indices);
Matrix take_columns(const Matrix& values, const std::vector<Index>& indices);
Matrix take_rows(const Matrix& values, const std::vector<Index>& indices);

}  // namespace mixscout
