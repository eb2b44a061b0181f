// The survey's kernel: checks values, and finds each column's range.
#pragma once

#include "kernels/tile.hpp"

namespace mixscout::kernels::MIXSCOUT_ISA {

inline Size ranges_workspace_bytes(Size columns) {
  Arena arena(nullptr);
  const Tile<double> measured(arena, columns);
  arena.take<Pack<double>>(2 * columns);
  return arena.bytes();
}

inline bool widen_ranges(const Rows& rows, Size begin, Size end, const ValidValues& domain,
                         const Ranges& ranges, std::byte* workspace) {
  constexpr int kWidth = kLanes<double>;
  Arena arena(workspace);
  Tile<double> tile(arena, rows.columns);
  auto* least = arena.take<Pack<double>>(2 * rows.columns);
  auto* greatest = least + rows.columns;
  for (int column = 0; column < tile.d; ++column) {
    least[column] = broadcast(ranges.minimum[column]);
    greatest[column] = broadcast(ranges.maximum[column]);
  }
  for (Size start = begin; start < end; start += kTileRows<double>) {
    load_tile(rows, nullptr, start, end, tile);
    Prefetcher next(rows, start + tile.rows, kTileRows<double>, tile.d);
    // Adding NaN hides a row of zero weight from the comparisons below.
    double hidden[kTileRows<double>] = {};
    for (int row = 0; rows.weights != nullptr && row < tile.padded_rows; ++row) {
      hidden[row] = row < tile.rows && rows.weights[start + row] > 0 ? 0 : __builtin_nan("");
    }
    for (int column = 0; column < tile.d; ++column) {
      next.fetch_part();
      Pack<double> low = least[column];
      Pack<double> high = greatest[column];
      std::uint64_t missing = 0;
      for (int row = 0; row < tile.padded_rows; row += kWidth) {
        const Pack<double> x = load(tile.column(column) + row);
        missing |= differing_lanes<double>(x, x);
        low = at_most(x + load(hidden + row), low);
        high = at_least(x + load(hidden + row), high);
      }
      least[column] = low;
      greatest[column] = high;
      if (missing == 0) continue;
      ranges.has_missing[column] = true;
      for (int row = 0; row < tile.padded_rows; row += kWidth) {
        const Pack<double> x = load(tile.column(column) + row);
        store(tile.column(column) + row, x == x ? x : Pack<double>{});
      }
    }
    if (!is_within(domain, tile)) return false;
  }
  for (int column = 0; column < tile.d; ++column) {
    ranges.minimum[column] = Eigen::internal::predux_min(least[column]);
    ranges.maximum[column] = Eigen::internal::predux_max(greatest[column]);
  }
  return true;
}

}  // namespace mixscout::kernels::MIXSCOUT_ISA
