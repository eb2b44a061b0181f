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

  // One entry for each informative column.
  Vector centre,
      scale;        ///< The mean and deviation with the extremes pulled in. Scales are positive.
  Vector steps;     ///< The spacing of tied values; 0 for a continuous column.
  Vector rounding;  ///< The variance of rounding errors. Positive, but tiny if continuous.
  Vector least_positive;  ///< The least value above 0; 0 if there is none.
  Vector minimum, maximum;

  [[nodiscard]] Index d() const { return std::ssize(map.kept); }
};

/// `table` has every column. One that is redundant in all of `rows` is not informative.
Profile profile_of(const Survey& survey, const Table& table, const Samples& rows,
                   Redundancy redundancy, Runtime& runtime);

}  // namespace mixscout
