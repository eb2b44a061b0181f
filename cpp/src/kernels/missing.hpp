// Missing cells. Under each component they are filled with their conditional means. The ordinary
// kernels then see complete rows, and two corrections make that exact: a constant for the log
// density, and the conditional covariance for the second moments.
//
// With P the precision, M the missing columns and u = x - mean (0 on M), the conditional covariance
// is C = inverse(P_MM) and the conditional mean is mean_M - C (P u)_M. Here the lanes hold the
// components, so the cost does not depend on how many patterns there are.
#pragma once

#include "kernels/tile.hpp"

namespace mixscout::kernels::MIXSCOUT_ISA {

template <class T>
class MissingCells {
 public:
  MissingCells(Arena& arena, const BlockPlan<T>& plan)
      : tables_(plan.missing), k_(plan.k), d_(plan.d), stride_(round_up(plan.k, kLanes<T>)) {
    if (tables_.means == nullptr) return;
    const Size cells = Size{kTileRows<T>} * d_;
    columns_ = arena.take<std::int16_t>(cells);
    cells_ = arena.take<Cell>(cells);
    fills_ = arena.take<T>(cells * stride_);
    corrections_ = arena.take<T>(kTileRows<T> * stride_);
    work_ = arena.take<Pack<T>>(3 * Size{d_});
    if (tables_.precisions != nullptr) inverse_ = arena.take<Pack<T>>(Size{d_} * d_);
  }

  [[nodiscard]] bool any() const { return n_cells_ > 0; }
  void clear() { n_cells_ = n_patterns_ = n_rows_ = 0; }

  /// Finds the tile's missing cells, sets them to 0, and groups their rows by pattern.
  void find(const Tile<T>& tile) {
    std::uint32_t hashes[kTileRows<T>] = {};
    __builtin_memset(counts_, 0, sizeof counts_);
    for (int column = 0; column < d_; ++column) {
      T* values = tile.column(column);
      RowSet<T>(tile.padded_rows, [&](int row) {
        return differing_lanes<T>(load(values + row), load(values + row));
      }).for_each([&](int row) {
        values[row] = 0;
        columns_[(row * d_) + counts_[row]++] = std::int16_t(column);
        hashes[row] = (hashes[row] + column + 1) * 0x9E3779B1U;
      });
    }
    group_rows(tile.rows, hashes);
  }

  /// Works out every component's fills and corrections.
  void condition(const Tile<T>& tile) {
    for (int lane = 0; lane < k_; lane += kLanes<T>) {
      for (int pattern = 0; pattern < n_patterns_; ++pattern) {
        with_size(patterns_[pattern], [&](auto m) { condition_pattern(tile, pattern, m, lane); });
      }
    }
  }

  /// Writes a component's fills into an array with these strides.
  void fill(int component, T* values, Size row_stride, Size column_stride) const {
    for (int cell = 0; cell < n_cells_; ++cell) {
      values[(cells_[cell].row * row_stride) + (cells_[cell].column * column_stride)] =
          fills_[(cell * stride_) + component];
    }
  }

  /// Turns the log densities of filled rows into those of their observed cells.
  void correct(int component, T* log_densities) const {
    for (int i = 0; i < n_rows_; ++i) {
      log_densities[rows_[i]] += corrections_[(rows_[i] * stride_) + component];
    }
  }

  /// The missing cells of one row.
  struct Gaps {
    int count;
    const std::int16_t* columns;
    T* fills;  ///< One for each component, `stride` apart from cell to cell.
    Size stride;
    T* corrections;  ///< One for each component.
  };

  /// For a tile that has some.
  [[nodiscard]] Gaps gaps_of(int row) const {
    const int count = counts_[row];
    return {count, columns_ + (row * d_), fills_ + ((count > 0 ? first_cell_[row] : 0) * stride_),
            stride_, corrections_ + (row * stride_)};
  }

  /// Calls body(row, count) for each row that lacks `count` cells, one or more.
  template <class Body>
  void for_each_row(Body&& body) const {
    for (int i = 0; i < n_rows_; ++i) body(int{rows_[i]}, int{counts_[rows_[i]]});
  }

  /// Calls body(row, column, fills) for each missing cell, with one fill per component.
  template <class Body>
  void for_each_cell(Body&& body) const {
    for (int cell = 0; cell < n_cells_; ++cell) {
      body(cells_[cell].row, cells_[cell].column, fills_ + (cell * stride_));
    }
  }

  /// Adds each row's conditional covariance, times its responsibilities (rows of `by_row`), to
  /// `sums`: the diagonal or the packed lower triangle, with the components along the last axis.
  void add_covariances(const T* by_row, bool diagonal, T* sums) {
    for (int lane = 0; lane < k_; lane += kLanes<T>) {
      for (int pattern = 0; pattern < n_patterns_; ++pattern) {
        Pack<T> mass = {};
        for (int row = patterns_[pattern]; row >= 0; row = next_[row]) {
          mass += load(by_row + (row * stride_) + lane);
        }
        if (differing_lanes<T>(mass, Pack<T>{}) == 0) continue;
        const std::int16_t* absent = columns_ + (patterns_[pattern] * d_);
        with_size(patterns_[pattern], [&](auto m) {
          const bool coupled = is_coupled(m);
          if (coupled) invert(absent, m, lane);
          for (int i = 0; i < m; ++i) {
            const Size a = absent[i];
            T* sum_row = sums + ((diagonal ? 0 : a * (a + 1) / 2) * stride_) + lane;
            add_to(sum_row + (a * stride_),
                   mass * (coupled ? inverse_[(i * m) + i] : entry(tables_.variances, a, lane)));
            for (int j = 0; coupled && !diagonal && j < i; ++j) {
              add_to(sum_row + (absent[j] * stride_), mass * inverse_[(i * m) + j]);
            }
          }
        });
      }
    }
  }

 private:
  /// With so many gaps in a row, its factorisation can be interrupted.
  static constexpr int kSlowGaps = 64;

  struct Cell {
    std::int16_t row, column;
  };

  [[nodiscard]] Pack<T> entry(const T* table, Size index, int lane) const {
    return load(table + (index * tables_.stride) + lane);
  }

  [[nodiscard]] bool is_coupled(int m) const { return m > 1 && tables_.precisions != nullptr; }

  /// Calls body with the row's number of missing cells, as a constant if it is small.
  template <class Body>
  MIXSCOUT_INLINE void with_size(int row, Body&& body) const {
    if (counts_[row] <= 3) {
      with_count<3>(counts_[row], body);
    } else {
      body(int{counts_[row]});
    }
  }

  /// Links the rows of each pattern, and orders the patterns by size so that branches predict well.
  void group_rows(int n_rows, const std::uint32_t* hashes) {
    constexpr int kSlots = 1024;
    constexpr int kSizes = 4;
    std::int16_t heads[kSlots];
    __builtin_memset(heads, -1, sizeof heads);
    std::int16_t slots_by_size[kSizes][kTileRows<T>];
    int n_by_size[kSizes] = {};
    for (int row = 0; row < n_rows; ++row) {
      rows_[n_rows_] = std::int16_t(row);
      n_rows_ += counts_[row] > 0 ? 1 : 0;
    }
    for (int i = 0; i < n_rows_; ++i) {
      const int row = rows_[i];
      auto slot = hashes[row] >> 22U;
      while (heads[slot] >= 0 && !same_pattern(heads[slot], row)) slot = (slot + 1) % kSlots;
      const int size = at_most<int>(counts_[row], kSizes) - 1;
      slots_by_size[size][n_by_size[size]] = std::int16_t(slot);
      n_by_size[size] += heads[slot] < 0 ? 1 : 0;
      next_[row] = heads[slot];
      heads[slot] = std::int16_t(row);
    }
    for (int size = 0; size < kSizes; ++size) {
      for (int i = 0; i < n_by_size[size]; ++i) {
        patterns_[n_patterns_++] = heads[slots_by_size[size][i]];
        for (int row = patterns_[n_patterns_ - 1]; row >= 0; row = next_[row]) {
          first_cell_[row] = n_cells_;
          for (int j = 0; j < counts_[row]; ++j) {
            cells_[n_cells_++] = {std::int16_t(row), columns_[(row * d_) + j]};
          }
        }
      }
    }
  }

  [[nodiscard]] bool same_pattern(int a, int b) const {
    bool same = counts_[a] == counts_[b];
    for (int i = 0; same && i < counts_[a]; ++i) {
      same = columns_[(a * d_) + i] == columns_[(b * d_) + i];
    }
    return same;
  }

  /// Factorises P_MM as L D L' with a unit diagonal in L. Leaves L below the diagonal of inverse_,
  /// and the reciprocals of D on it; and in work_ each pivot's share of its diagonal entry.
  template <class M>
  MIXSCOUT_INLINE void factorise(const std::int16_t* absent, M m, int lane) {
    Pack<T>* c = inverse_;
    Pack<T>* pivots = work_ + d_;
    Pack<T>* scaled = work_ + (2 * d_);
    for (int j = 0; j < m; ++j) {
      if (m >= kSlowGaps) tables_.poll();
      for (int p = 0; p < j; ++p) scaled[p] = c[(j * m) + p] * pivots[p];
      const auto left_of = [&](int i) {
        return entry(tables_.precisions, (absent[j] * d_) + absent[i], lane) -
               dot(c + (i * m), scaled, j);
      };
      pivots[j] = left_of(j);
      work_[j] = pivots[j] * entry(tables_.variances, absent[j], lane);
      const Pack<T> reciprocal = c[(j * m) + j] = T(1) / pivots[j];
      for (int i = j + 1; i < m; ++i) c[(i * m) + j] = left_of(i) * reciprocal;
    }
  }

  /// Multiplies `pulls` by C, from the factors.
  template <class M>
  MIXSCOUT_INLINE void solve(M m, Pack<T>* pulls) const {
    const Pack<T>* c = inverse_;
    for (int i = 1; i < m; ++i) pulls[i] -= dot(c + (i * m), pulls, i);
    for (int i = 0; i < m; ++i) pulls[i] *= c[(i * m) + i];
    for (int i = m - 1; i > 0; --i) {
      for (int j = 0; j < i; ++j) pulls[j] -= c[(i * m) + j] * pulls[i];
    }
  }

  /// Sets inverse_ to C, from its last column back (Takahashi, Fagan and Chin, 1973).
  template <class M>
  MIXSCOUT_INLINE void invert(const std::int16_t* absent, M m, int lane) {
    factorise(absent, m, lane);
    Pack<T>* c = inverse_;
    Pack<T>* column = work_;
    for (int j = m - 2; j >= 0; --j) {
      if (m >= kSlowGaps) tables_.poll();
      const int rest = m - j - 1;
      for (int i = 0; i < rest; ++i) column[i] = -c[((j + 1 + i) * m) + j];
      for (int i = j + 1; i < m; ++i) {
        c[(i * m) + j] = c[(j * m) + i] = dot(c + (i * m) + j + 1, column, rest);
      }
      c[(j * m) + j] += dot(c + (j * m) + j + 1, column, rest);
    }
  }

  MIXSCOUT_INLINE static Pack<T> dot(const Pack<T>* a, const Pack<T>* b, int count) {
    Pack<T> sum = {};
    for (int i = 0; i < count; ++i) sum = pmadd(a[i], b[i], sum);
    return sum;
  }

  template <class M>
  MIXSCOUT_INLINE Pack<T> log_correction(const std::int16_t* absent, M m, int lane) {
    Pack<T> correction = {};
    for (int i = 0; i < m; ++i) correction += entry(tables_.offsets, absent[i], lane);
    if (!is_coupled(m)) return correction;
    factorise(absent, m, lane);
    for (int i = 1; i < m; i += 2) {
      correction -= T(0.5) * plog(i + 1 < m ? work_[i] * work_[i + 1] : work_[i]);
    }
    return correction;
  }

  template <class M>
  void condition_pattern(const Tile<T>& tile, int pattern, M m, int lane) {
    const std::int16_t* absent = columns_ + (patterns_[pattern] * d_);
    const Pack<T> correction = log_correction(absent, m, lane);
    Pack<T>* pulls = work_;
    Pack<T>* centred = work_ + d_;
    for (int row = patterns_[pattern]; row >= 0; row = next_[row]) {
      store(corrections_ + (row * stride_) + lane, correction);
      if (tables_.precisions != nullptr) {
        for (int b = 0; b < d_; ++b) {
          centred[b] = tile.column(b)[row] - entry(tables_.means, b, lane);
        }
        for (int i = 0; i < m; ++i) centred[absent[i]] = Pack<T>{};
        for (int i = 0; i < m; ++i) {
          Pack<T> pull = {};
          for (int b = 0; b < d_; ++b) {
            pull = pmadd(entry(tables_.precisions, (absent[i] * d_) + b, lane), centred[b], pull);
          }
          pulls[i] = pull;
        }
        if (is_coupled(m)) solve(m, pulls);
      }
      for (int i = 0; i < m; ++i) {
        Pack<T> fill = entry(tables_.means, absent[i], lane);
        if (is_coupled(m)) {
          fill -= pulls[i];
        } else if (tables_.precisions != nullptr) {
          fill -= entry(tables_.variances, absent[i], lane) * pulls[i];
        }
        store(fills_ + ((first_cell_[row] + i) * stride_) + lane, fill);
      }
    }
  }

  MissingTables<T> tables_;
  int k_, d_;
  Size stride_;
  int n_cells_ = 0, n_patterns_ = 0, n_rows_ = 0;
  std::int16_t* columns_ = nullptr;  ///< d places for each row.
  Cell* cells_ = nullptr;
  T* fills_ = nullptr;
  T* corrections_ = nullptr;
  Pack<T>* work_ = nullptr;
  Pack<T>* inverse_ = nullptr;
  std::int16_t counts_[kTileRows<T>];
  std::int16_t rows_[kTileRows<T>];      ///< The incomplete rows.
  std::int16_t patterns_[kTileRows<T>];  ///< One row of each pattern; next_ leads to the others.
  std::int16_t next_[kTileRows<T>];
  int first_cell_[kTileRows<T>];
};

}  // namespace mixscout::kernels::MIXSCOUT_ISA
