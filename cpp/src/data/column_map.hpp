// The one way to drop the columns that tell nothing, and to put them back.
#pragma once

#include <vector>

#include "data/table.hpp"
#include "mixscout/mixture.hpp"

namespace mixscout {

/// One term of a column that follows from others.
struct Slope {
  Index column;
  Index source;  ///< Its place among the kept columns.
  double value;
};

/// Every column of the data is intercepts + slopes() * (the kept columns).
struct ColumnMap {
  std::vector<Index> kept;   ///< The informative columns, ascending. Never empty.
  std::vector<Slope> terms;  ///< Of the other columns.
  Vector intercepts;
  Vector minimum, maximum;  ///< Of every column.

  [[nodiscard]] Index n_columns() const { return intercepts.size(); }
  [[nodiscard]] bool drops_some() const { return std::ssize(kept) < n_columns(); }
  /// slopes() times a matrix with a row for each kept column. It costs no d x d.
  [[nodiscard]] Matrix extend(const Matrix& by_column) const;
  [[nodiscard]] Matrix slopes() const;
  /// The value for Density::columns and Mixture::informative_columns.
  [[nodiscard]] std::vector<Index> kept_if_some() const {
    return drops_some() ? kept : std::vector<Index>{};
  }

  [[nodiscard]] Matrix drop(const Matrix& rows) const;
  [[nodiscard]] Table drop(Table table) const;

  [[nodiscard]] Matrix restore(const Matrix& rows) const;
  /// The mixture on all the columns, with covariances that can be inverted.
  [[nodiscard]] Mixture restore(const Mixture& mixture) const;
};

/// The variance that stands for a constant column: negligible, but positive.
double constant_variance(double value);

}  // namespace mixscout
