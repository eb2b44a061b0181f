// Finds the columns that are constant, or follow exactly from others.
#pragma once

#include <vector>

#include "data/profile.hpp"

namespace mixscout {

/// The independent columns, and how the others follow from them, as in ColumnMap.
struct Dependence {
  std::vector<Index> columns;
  std::vector<Slope> terms;
  Vector intercepts;
  /// The least variance of a column that follows from others but for a few rows or gaps; else 0.
  /// Without it the variance off the relation shrinks with each component's, and every split gains.
  Vector blur;
};

Dependence no_dependence(Index n_columns);

/// Among columns that depend on each other, those of lowest `rank` are kept, so that the choice
/// does not depend on their order. `scale` is positive. A column is dropped only if all of `rows`
/// agree, since the table can miss a rare class.
Dependence find_dependence(const Survey& survey, const Table& table, const Samples& rows,
                           const Vector& scale, const Vector& rank, Redundancy redundancy,
                           Runtime& runtime);

}  // namespace mixscout
