#include "data/levels.hpp"

#include <cmath>

#include "base/sorting.hpp"

namespace mixscout {

Levels levels_of(const Vector& column) {
  std::vector<std::pair<double, Index>> cells;
  cells.reserve(column.size());
  for (Index row = 0; row < column.size(); ++row) {
    if (!std::isnan(column[row])) cells.emplace_back(column[row], row);
  }
  sort_pairs(std::span(cells));
  Levels levels{{}, std::vector<Index>(column.size(), column.size() + 1)};
  for (const auto& [value, row] : cells) {
    if (levels.values.empty() || levels.values.back() != value) levels.values.push_back(value);
    levels.of_row[row] = std::ssize(levels.values) - 1;
  }
  return levels;
}

}  // namespace mixscout
