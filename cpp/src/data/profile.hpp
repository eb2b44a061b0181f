// What the columns are like: which of them inform, their robust scale, and their resolution.
#pragma once

#include <vector>

#include "base/runtime.hpp"
#include "data/column_map.hpp"

namespace mixscout {

/// The columns that count as redundant. Each kind includes those before it.
enum class Redundancy : std::uint8_t {
  none,
  multiples,  ///< Positive multiples of another, which keep counts and times positive.
  copies,     ///< Constants, and copies with any scale and offset.
  combinations,
};

struct Profile {
  ColumnMap map;
  bool has_missing = false;
  bool has_fill_values =
      false;  ///< Point masses so far out that `centre` and `scale` leave them out.

  // One entry for each informative column.
  Vector centre,
      scale;        ///< The mean and deviation with the extremes pulled in. Scales are positive.
  Vector steps;     ///< The spacing of tied values; 0 for a continuous column.
  Vector rounding;  ///< The variance that hides ties. Positive, but tiny if there are none.
  /// The step of an even grid from 0. With none it is negligible, and no greater than any positive
  /// value.
  Vector resolution;
  Vector minimum, maximum;

  [[nodiscard]] Index d() const { return std::ssize(map.kept); }
};

/// `table` has every column. One that is redundant in all of `rows` is not informative.
Profile profile_of(const Survey& survey, const Table& table, const Samples& rows,
                   Redundancy redundancy, Runtime& runtime);

}  // namespace mixscout
