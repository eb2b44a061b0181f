// Finds the cells that hold more than one cluster. Each function returns the side, 0 or 1, of each
// of the cell's rows, or nothing if it finds no cut.
#pragma once

#include "grouping/layout.hpp"

namespace mixscout {

/// A cut in a clear valley, along the cell's longest or its most bimodal direction.
Labels cut_in_valley(const Layout& layout, Index j, double least_mass);

/// A cut around a dense knot: a small ball with far more rows than the cell's peak would give it.
Labels cut_around_knot(const Layout& layout, Index j);

/// A cut of a wide cell that holds the tails of two far groups, by which of them is nearer.
Labels cut_between_cores(const Layout& layout, Index j);

}  // namespace mixscout
