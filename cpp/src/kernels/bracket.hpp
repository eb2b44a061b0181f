// The scan behind a median: which values lie in a bracket, and sums over all of them.
#pragma once

#include "kernels/tile.hpp"

namespace mixscout::kernels::MIXSCOUT_ISA {

inline int scan_bracket(const double* values, const double* weights, int count, Bracket& bracket,
                        int* inside) {
  const Pack<double> low = broadcast(bracket.low);
  const Pack<double> high = broadcast(bracket.high);
  const Pack<double> pivot = broadcast(bracket.pivot);
  Pack<double> below = {};
  Pack<double> deviations = {};
  const RowSet<double> found(int(round_up(count, kLanes<double>)), [&](int row) {
    const Pack<double> x = load(values + row);
    const Pack<double> weight = load(weights + row);
    below += x < low ? weight : Pack<double>{};
    deviations = pmadd(weight, pabs(x - pivot), deviations);
    return differing_lanes<double>(((x >= low) & (x <= high)) ? weight : Pack<double>{},
                                   Pack<double>{});
  });
  bracket.weight_below += predux(below);
  bracket.deviations += predux(deviations);
  int n_inside = 0;
  found.for_each([&](int row) { inside[n_inside++] = row; });
  return n_inside;
}

static_assert(kBracketRun == kTileRows<double>);

}  // namespace mixscout::kernels::MIXSCOUT_ISA
