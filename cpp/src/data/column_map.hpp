// The one way to drop the columns that tell nothing, and to put them back.
#pragma once

#include <vector>

#include "data/table.hpp"
#include "mixscout/mixture.hpp"

namespace mixscout {

/// Every column of the data is intercepts + slopes * (the kept columns).
struct ColumnMap {
  std::vector<Index> kept;  ///< The informative columns, ascending. Never empty.
  Matrix slopes;
  Vector intercepts;
  Vector minimum, maximum;  ///< Of every column.

  [[nodiscard]] bool drops_some() const { return std::ssize(kept) < slopes.rows(); }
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
