// What one column is like, from the tally of its values.
#pragma once

#include "data/table.hpp"

namespace mixscout {

struct ColumnFacts {
  /// Without far point masses, and with the extremes pulled in.
  double centre = 0, variance = 0, kurtosis = 0;
  double step = 0;                ///< Of the grid that the values lie on; 0 if there is none.
  bool is_evenly_spaced = false;  ///< Whether that grid has no other step.
  /// The width that a point mass among other values would fill, if it were as dense as they are.
  double spike_width = 0;
  double collision = 1;  ///< The chance that two rows tie.
  double least_positive = 0;
  bool has_fill_values = false;  ///< Point masses far from all the other values.
};

/// The minimum and maximum are those of all the data.
ColumnFacts facts_of(const Table& table, Index column, double minimum, double maximum);

}  // namespace mixscout
