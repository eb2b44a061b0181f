// Columns that hold the codes 0, 1, ... of levels. A cell picks one row of a table that has the
// components in the lanes, so a cell costs one addition for its density and one for its count,
// however many levels there are. A gap picks a row of zeros.
#pragma once

#include "kernels/moments.hpp"

namespace mixscout::kernels::MIXSCOUT_ISA {

template <class T>
class Levels {
 public:
  Levels(Arena& arena, const BlockPlan<T>& plan) : plan_(plan), tables_(plan.levels) {
    if (tables_.first == nullptr) return;
    gap_ = tables_.first[plan.d] * tables_.stride;
    entries_ = arena.take<int>(Size{plan.d} * kTileRows<T>);
    if (plan.order == MomentOrder::none) return;
    counts_ = arena.take<T>(Size{gap_} + tables_.stride);
    shares_by_row_ = arena.take<T>(kTileRows<T> * Size{tables_.stride});
  }

  void reset() {
    if (counts_ != nullptr) __builtin_memset(counts_, 0, (gap_ + tables_.stride) * sizeof(T));
  }

  /// Finds each cell's place in the tables. Returns false at a value that is no code.
  bool find(const Tile<T>& tile) {
    using Entries = typename VectorOf<int, kLanes<T>>::Type;
    std::uint64_t faults = 0;
    for (int column = 0; column < tile.d; ++column) {
      const T first = T(tables_.first[column]);
      const Pack<T> last = broadcast(T(tables_.first[column + 1] - 1) - first);
      const Pack<T> gap = broadcast(T(tables_.first[tile.d]));
      for (int row = 0; row < tile.padded_rows; row += kLanes<T>) {
        const Pack<T> x = load(tile.column(column) + row);
        const Pack<T> code = (at_most(at_least(x, Pack<T>{}), last) + kRounder<T>)-kRounder<T>;
        const auto is_present = x == x;  // NOLINT(misc-redundant-expression): false for NaN.
        faults |= differing_lanes<T>(tables_.allows_missing ? (is_present ? x : code) : x, code);
        *reinterpret_cast<Entries*>(entries_ + (column * kTileRows<T>)+row) =
            __builtin_convertvector(is_present ? code + first : gap, Entries) * tables_.stride;
      }
    }
    return faults == 0;
  }

  void evaluate(const Rows& rows, const Tile<T>& tile, T* scores) const {
    constexpr int kWidth = kLanes<T>;
    Prefetcher next(rows, tile.begin + tile.rows, kTileRows<T>, tile.padded_rows / kWidth);
    for (int lane = 0; lane < plan_.k; lane += kWidth) {
      const T* table = tables_.log_probabilities + lane;
      for (int row = 0; row < tile.padded_rows; row += kWidth) {
        next.fetch_part();
        Pack<T> square[kWidth] = {};
        for (int column = 0; column < tile.d; ++column) {
          const int* entries = entries_ + (column * kTileRows<T>)+row;
          MIXSCOUT_UNROLL
          for (int i = 0; i < kWidth; ++i) square[i] += load(table + entries[i]);
        }
        transpose<T>(square);
        MIXSCOUT_UNROLL
        for (int i = 0; i < kWidth; ++i) {
          if (lane + i >= plan_.k) break;
          store(scores + ((lane + i) * kPitch<T>)+row, square[i] + plan_.offsets[lane + i]);
        }
      }
    }
  }

  /// `labels` is null for unlabelled data.
  void add(const Tile<T>& tile, const T* labels, const T* shares, double* sums) {
    for (int j = 0; j < plan_.k; ++j) {
      add_mass(tile, labels, shares + (j * kPitch<T>), record_of(j, sums));
    }
    to_row_major(shares, plan_.k, tile.padded_rows, shares_by_row_);
    const Size width = round_up(plan_.k, kLanes<T>);
    const int d = tile.d;
    for (int lane = 0; lane < plan_.k; lane += kLanes<T>) {
      T* counts = counts_ + lane;
      // Row by row, so that successive additions go to different sums and need not wait.
      for (int row = 0; row < tile.rows; ++row) {
        const Pack<T> share = load(shares_by_row_ + (row * width) + lane);
        for_each_block<kManyRegisters ? 8 : 4>(
            d, [&](int start, auto size) __attribute__((always_inline)) {
              add_share<size>(share, entries_ + (start * kTileRows<T>)+row, counts);
            });
      }
    }
  }

  void flush(double* sums) const {
    for (int j = 0; j < plan_.k; ++j) {
      double* counts = record_of(j, sums) + kFirstMoments;
      for (Size level = 0; level < tables_.first[plan_.d]; ++level) {
        counts[level] += counts_[(level * tables_.stride) + j];
      }
    }
  }

  /// Calls body(row, column) for each missing cell.
  template <class Body>
  void for_each_gap(const Tile<T>& tile, Body&& body) const {
    for (int column = 0; tables_.allows_missing && column < tile.d; ++column) {
      const T* values = tile.column(column);
      RowSet<T>(tile.padded_rows, [&](int row) {
        return differing_lanes<T>(load(values + row), load(values + row));
      }).for_each([&](int row) {
        if (row < tile.rows) body(row, column);
      });
    }
  }

  /// The code of a column's most probable level, for a row whose first share is at `shares`.
  [[nodiscard]] int likeliest(int column, const T* shares) const {
    int best = 0;
    double greatest = 0;
    for (int level = tables_.first[column]; level < tables_.first[column + 1]; ++level) {
      const T* logs = tables_.log_probabilities + (Size{level} * tables_.stride);
      double probability = 0;
      for (int j = 0; j < plan_.k; ++j) {
        probability += shares[j * kPitch<T>] * __builtin_exp(logs[j]);
      }
      if (probability > greatest) best = level - tables_.first[column];
      greatest = at_least(probability, greatest);
    }
    return best;
  }

 private:
  /// For N columns of a row. All loads come first, so that none waits to learn where a store goes.
  /// Only gaps share an entry, and its count is never read.
  template <int N>
  MIXSCOUT_INLINE static void add_share(Pack<T> share, const int* entries, T* counts) {
    T* places[N];
    Pack<T> sums[N];
    MIXSCOUT_UNROLL
    for (int i = 0; i < N; ++i) {
      places[i] = counts + entries[i * kTileRows<T>];
      sums[i] = load(places[i]) + share;
    }
    MIXSCOUT_UNROLL
    for (int i = 0; i < N; ++i) store(places[i], sums[i]);
  }

  [[nodiscard]] double* record_of(int component, double* sums) const {
    return sums + plan_.first_record + (component * plan_.record_stride);
  }

  const BlockPlan<T>& plan_;
  LevelTables<T> tables_;
  int gap_ = 0;             ///< The entry of a missing cell.
  int* entries_ = nullptr;  ///< One run of kTileRows for each column.
  T* counts_ = nullptr;
  T* shares_by_row_ = nullptr;
};

}  // namespace mixscout::kernels::MIXSCOUT_ISA
