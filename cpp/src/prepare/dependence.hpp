// Finds the columns that are constant, or follow exactly from others.
#pragma once

#include <vector>

#include "prepare/table.hpp"

namespace mixscout {

/// Every column is intercepts + slopes * (the independent `columns`).
struct Dependence {
  std::vector<Index> columns;
  Matrix slopes;
  Vector intercepts;
};

Dependence no_dependence(Index n_columns);

/// Among columns that depend on each other, those of lowest `rank` are kept, so that the choice
/// does not depend on their order. `scale` is positive.
Dependence find_dependence(const Survey& survey, const Table& table, const Vector& scale,
                           const Vector& rank, bool drop_combinations);

}  // namespace mixscout
