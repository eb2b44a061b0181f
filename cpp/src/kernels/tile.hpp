// A tile: a few rows, transposed so that each column is a run of vectors that stays in cache.
#pragma once

#include "kernels/simd.hpp"

namespace mixscout::kernels::MIXSCOUT_ISA {

template <class T>
inline constexpr int kTileRows = 1024 / sizeof(T);
/// The distance between columns. The padding keeps them out of each other's cache sets.
template <class T>
inline constexpr Size kPitch = kTileRows<T> + (64 / sizeof(T));
/// A strip is the rows of a tile that are worked on at once, in registers.
inline constexpr int kStripPacks = kManyRegisters ? 4 : 2;
template <class T>
inline constexpr int kStripRows = kStripPacks * kLanes<T>;

/// The least log density. It is finite, so that a row far from everything still has a best class.
template <class T>
inline constexpr T kLeastLogDensity = std::is_same_v<T, double> ? T(-1e280) : T(-1e30);

/// Hands out cache-aligned arrays from a workspace. With no workspace it only measures.
class Arena {
 public:
  explicit Arena(std::byte* workspace)
      : workspace_(workspace), used_(Size(-reinterpret_cast<std::uintptr_t>(workspace) % 64)) {}

  template <class U>
  U* take(Size count) {
    U* array = workspace_ == nullptr ? nullptr : reinterpret_cast<U*>(workspace_ + used_);
    used_ += round_up(count * Size{sizeof(U)}, 64);
    return array;
  }

  [[nodiscard]] Size bytes() const { return used_ + 64; }

 private:
  std::byte* workspace_;
  Size used_;
};

template <class T>
struct Tile {
  Tile(Arena& arena, Size n_columns)
      : d(int(n_columns)), values(arena.take<T>(n_columns * kPitch<T>)) {}

  [[nodiscard]] T* column(int index) const { return values + (index * kPitch<T>); }

  int d;
  T* values;
  Size begin = 0;  ///< The first row, within Rows.
  int rows = 0;
  int padded_rows = 0;  ///< Whole strips. The padding repeats the first row.
};

/// Whether whole vectors can be read from anywhere in the rows before `end`.
template <class T>
bool can_overread(const Rows& rows, Size end) {
  return rows.column_stride == 1 &&
         (rows.columns % kLanes<T> == 0 || (rows.rows - end) * rows.row_stride >= kLanes<T>);
}

/// Transposes whole vectors of rows, and returns how many rows that was.
template <class T, class From>
int load_row_major(const Rows& rows, const From* first, const int* slots, const Tile<T>& tile) {
  constexpr int kWidth = kLanes<T>;
  int count = tile.rows / kWidth * kWidth;
  if (rows.columns == 2 && rows.row_stride == 2 && rows.column_stride == 1 && slots == nullptr) {
    // A whole transposition would be mostly wasted on points in the plane.
    constexpr auto kEachLane = std::make_integer_sequence<int, kWidth>{};
    for (int row = 0; row < count; row += kWidth) {
      const Pack<T> a = load_as<T>(first + (2 * row));
      const Pack<T> b = load_as<T>(first + (2 * row) + kWidth);
      store(tile.column(0) + row, every_other<T, 0>(a, b, kEachLane));
      store(tile.column(1) + row, every_other<T, 1>(a, b, kEachLane));
    }
    return count;
  }
  while (count > 0 && !can_overread<T>(rows, tile.begin + count)) count -= kWidth;
  for (int row = 0; row < count; row += kWidth) {
    for (Size start = 0; start < rows.columns; start += kWidth) {
      Pack<T> square[kWidth];
      MIXSCOUT_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        square[i] = load_as<T>(first + ((row + i) * rows.row_stride) + start);
      }
      transpose<T>(square);
      MIXSCOUT_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        if (start + i >= rows.columns) break;
        const int slot = slots != nullptr ? slots[start + i] : int(start + i);
        if (slot >= 0) store(tile.column(slot) + row, square[i]);
      }
    }
  }
  return count;
}

template <class T, class From>
void load_values(const Rows& rows, const int* slots, const Tile<T>& tile) {
  const From* first = static_cast<const From*>(rows.values) + (tile.begin * rows.row_stride);
  const int done = rows.row_stride == 1 ? 0 : load_row_major(rows, first, slots, tile);
  if (done == tile.padded_rows) return;
  for (Size column = 0; column < rows.columns; ++column) {
    const int slot = slots != nullptr ? slots[column] : int(column);
    if (slot < 0) continue;
    const From* from = first + (column * rows.column_stride);
    T* to = tile.column(slot);
    int row = done;
    if (rows.row_stride == 1) {
      for (; row + kLanes<T> <= tile.rows; row += kLanes<T>) {
        store(to + row, load_as<T>(from + row));
      }
    }
    for (; row < tile.rows; ++row) to[row] = T(from[row * rows.row_stride]);
    for (; row < tile.padded_rows; ++row) to[row] = to[0];
  }
}

/// Fills the tile with the rows from `begin` on. Null slots mean every column.
template <class T>
void load_tile(const Rows& rows, const int* slots, Size begin, Size end, Tile<T>& tile) {
  tile.begin = begin;
  tile.rows = int(at_most<Size>(end - begin, kTileRows<T>));
  tile.padded_rows = int(round_up(tile.rows, kStripRows<T>));
  if (std::is_same_v<T, float> || rows.is_float32) {
    load_values<T, float>(rows, slots, tile);
  } else if constexpr (std::is_same_v<T, double>) {
    load_values<T, double>(rows, slots, tile);
  }
}

/// Asks for the next tile's memory in small parts, so that it arrives during this tile's
/// arithmetic.
class Prefetcher {
 public:
  Prefetcher(const Rows& rows, Size begin, Size count, int n_parts) {
    const Size bytes = rows.is_float32 ? 4 : 8;
    const bool by_column = rows.row_stride == 1 && rows.columns > 1;
    const bool dense =
        rows.column_stride == 1 && rows.row_stride > 0 && rows.row_stride <= 2 * rows.columns;
    count = at_most(count, rows.rows - begin);
    // A small table is still in cache from the pass before.
    const bool is_small = rows.rows * rows.columns * bytes <= kCachedBytes;
    if (count <= 0 || is_small || !(by_column || dense)) return;
    run_ = static_cast<const char*>(rows.values) + (begin * rows.row_stride * bytes);
    run_bytes_ =
        (count * rows.row_stride * bytes) - (by_column ? 0 : (rows.row_stride - 1) * bytes);
    run_step_ = rows.column_stride * bytes;
    runs_left_ = by_column ? rows.columns : 1;
    lines_per_part_ = (runs_left_ * (run_bytes_ + 63) / 64 / n_parts) + 1;
  }

  MIXSCOUT_INLINE void fetch_part() {
    for (Size line = 0; line < lines_per_part_ && runs_left_ > 0; ++line) {
      __builtin_prefetch(run_ + offset_, 0, 2);
      offset_ += 64;
      if (offset_ >= run_bytes_ && --runs_left_ > 0) {
        run_ += run_step_;
        offset_ = 0;
      }
    }
  }

 private:
  static constexpr Size kCachedBytes = 400'000;

  const char* run_ = nullptr;
  Size run_bytes_ = 0, run_step_ = 0, runs_left_ = 0, offset_ = 0, lines_per_part_ = 0;
};

/// Whether even the norm of all the values is less than this. NaN is not.
template <class T>
bool is_well_below(T magnitude, const Tile<T>& tile) {
  Pack<T> squares[kStripPacks] = {};
  for (int column = 0; column < tile.d; ++column) {
    for (int row = 0; row < tile.padded_rows; row += kStripRows<T>) {
      MIXSCOUT_UNROLL
      for (int v = 0; v < kStripPacks; ++v) {
        const Pack<T> x = load(tile.column(column) + row + (v * kLanes<T>));
        squares[v] = pmadd(x, x, squares[v]);
      }
    }
  }
  MIXSCOUT_UNROLL
  for (int v = 1; v < kStripPacks; ++v) squares[0] += squares[v];
  return predux(squares[0]) < magnitude * magnitude;
}

/// Whether every value is in the domain. NaN is not.
template <class T>
bool is_within(const ValidValues& domain, const Tile<T>& tile) {
  if (!domain.non_negative && !domain.whole && is_well_below(T(domain.max_magnitude), tile))
    return true;
  // Magnitudes are summed because a maximum would lose NaN.
  Pack<T> total[kStripPacks] = {};
  Pack<T> largest[kStripPacks] = {};
  Pack<T> least = {};
  Pack<T> fractions = {};
  for (int column = 0; column < tile.d; ++column) {
    for (int row = 0; row < tile.padded_rows; row += kStripRows<T>) {
      MIXSCOUT_UNROLL
      for (int v = 0; v < kStripPacks; ++v) {
        const Pack<T> x = load(tile.column(column) + row + (v * kLanes<T>));
        total[v] += x;
        largest[v] = pmax(pabs(x), largest[v]);
        if (domain.non_negative) least = at_most(x, least);
        if (domain.whole) fractions += pabs(((x + kRounder<T>)-kRounder<T>)-x);
      }
    }
  }
  Pack<T> faults = fractions - least;
  for (int v = 0; v < kStripPacks; ++v) {
    faults += (largest[v] > T(domain.max_magnitude) ? largest[v] : Pack<T>{}) + (total[v] * T(0));
  }
  return differing_lanes<T>(faults, Pack<T>{}) == 0;
}

/// Writes `n_columns` tile columns as rows that lie round_up(n_columns, kLanes) apart.
template <class T>
void to_row_major(const T* columns, int n_columns, int n_rows, T* rows) {
  constexpr int kWidth = kLanes<T>;
  const Size stride = round_up(n_columns, kWidth);
  for (int start = 0; start < n_columns; start += kWidth) {
    for (int row = 0; row < n_rows; row += kWidth) {
      Pack<T> square[kWidth];
      MIXSCOUT_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        square[i] =
            start + i < n_columns ? load(columns + ((start + i) * kPitch<T>)+row) : Pack<T>{};
      }
      transpose<T>(square);
      MIXSCOUT_UNROLL
      for (int i = 0; i < kWidth; ++i) store(rows + ((row + i) * stride) + start, square[i]);
    }
  }
}

/// One bit for each row of a tile.
template <class T>
struct RowSet {
  static constexpr int kWords = kTileRows<T> / 64;

  /// The rows for which test(row) sets the bit of their lane.
  template <class Test>
  MIXSCOUT_INLINE RowSet(int padded_rows, Test&& test) {
    for (int word = 0; word < kWords; ++word) {
      std::uint64_t bits = 0;
      MIXSCOUT_UNROLL
      for (int shift = 0; shift < 64; shift += kLanes<T>) {
        if ((64 * word) + shift < padded_rows) bits |= test((64 * word) + shift) << shift;
      }
      words[word] = bits;
    }
  }

  [[nodiscard]] int size() const {
    int count = 0;
    for (const std::uint64_t word : words) count += __builtin_popcountll(word);
    return count;
  }

  template <class Body>
  MIXSCOUT_INLINE void for_each(Body&& body) const {
    for (int word = 0; word < kWords; ++word) {
      for (std::uint64_t bits = words[word]; bits != 0; bits &= bits - 1) {
        body((64 * word) + __builtin_ctzll(bits));
      }
    }
  }

  std::uint64_t words[kWords];
};

}  // namespace mixscout::kernels::MIXSCOUT_ISA
