// What the columns are like: which of them inform, their robust scale, and their resolution.
#pragma once

#include <vector>

#include "base/runtime.hpp"
#include "data/table.hpp"

namespace mixscout {

/// The columns that count as redundant. Each kind includes those before it.
enum class Redundancy : std::uint8_t {
  none,
  multiples,  ///< Positive multiples of another, which keep counts and times positive.
  copies,     ///< Constants, and copies with any scale and offset.
  combinations,
};

struct Profile {
  Index n_data_columns = 0;
  std::vector<Index> columns;  ///< The informative columns, ascending. Never empty.
  /// Every column of the data is intercepts + slopes * (the informative columns).
  Matrix slopes;
  Vector intercepts;
  bool has_missing = false;

  // One entry for each informative column.
  Vector centre,
      scale;        ///< The mean and deviation with the extremes pulled in. Scales are positive.
  Vector steps;     ///< The spacing of tied values; 0 for a continuous column.
  Vector rounding;  ///< The variance of rounding errors. Positive, but tiny if continuous.
  Vector least_positive;  ///< The least value above 0; 0 if there is none.
  Vector minimum, maximum;

  [[nodiscard]] Index d() const { return std::ssize(columns); }
  /// The value for Density::columns and Mixture::informative_columns.
  [[nodiscard]] std::vector<Index> columns_if_some() const {
    return d() < n_data_columns ? columns : std::vector<Index>{};
  }
};

/// `table` has every column. One that is redundant in all of `rows` is not informative.
Profile profile_of(const Survey& survey, const Table& table, const Samples& rows,
                   Redundancy redundancy, Runtime& runtime);

/// The variance that stands for a constant column: negligible, but positive.
double constant_variance(double value);

/// Keeps the informative columns of a table that has them all.
Table informative_part(Table table, const Profile& profile);

}  // namespace mixscout
