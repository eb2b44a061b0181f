// How many observations weighted or repeated rows amount to.
//
// In a histogram or a count table each unit of weight is an observation, and a cell that holds many
// has occupied neighbours. A row with no neighbour on the columns' grid did not recur by chance: it
// is one observation, whatever its weight. So these isolated rows give the weight of one
// observation, as their weighted mean weight sum(w^2) / sum(w). If all rows are isolated, the total
// is then Kish's effective sample size. If hardly any is, the unit is the factor by which the cells
// are noisier than counts. Equal rows are merged first, so weights equal repeats.
#pragma once

#include "data/table.hpp"

namespace mixscout {

/// An isolated row counts at most this many times, which is too few for a component of its own.
inline constexpr double kMostUnits = 2;

struct Evidence {
  double unit = 1;  ///< The weight of one observation. At least 1.
  /// Each row's weight over the unit, but at most kMostUnits for an isolated row that is no point
  /// mass.
  Vector weights;
  /// The isolated rows that gave the unit. Empty if they are too few.
  std::vector<Index> witnesses;
};

/// A unit below 1.5 changes no choice, and is taken to be 1 so that counts stay counts.
inline double unit_or_one(double unit) { return unit < 1.5 ? 1 : unit; }

/// Whether the weights are so near to 1 that evidence_of() need not be asked.
bool are_single_rows(const Vector& weights);

/// The table's rows are all different, and no column follows from the others.
Evidence evidence_of(const Table& table);

}  // namespace mixscout
