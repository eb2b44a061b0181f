// Moments with the rows in the lanes: the quick way when most rows of a tile have a share in the
// component and there are few columns. Each sum is kept as a vector until the block of rows ends.
#pragma once

#include "kernels/tile.hpp"

namespace mixscout::kernels::MIXSCOUT_ISA {

template <class T>
class DenseMoments {
 public:
  /// Beyond this the vectors of sums outgrow the cache.
  static constexpr Size kMostTerms = 330;
  static constexpr int kMostWinnerColumns = 4;

  DenseMoments(Arena& arena, const BlockPlan<T>& plan)
      : plan_(plan), terms_(record_size(plan.order, plan.d) - kFirstMoments) {
    if (!is_available()) return;
    sums_ = arena.take<Pack<T>>(plan.k * terms_);

    weighted_ = arena.take<T>(kBlock * kPitch<T>);
  }

  [[nodiscard]] bool is_available() const { return terms_ <= kMostTerms; }

  /// Roughly the vector operations for one component of a tile.
  [[nodiscard]] Size cost(int padded_rows) const {
    return ((padded_rows / kLanes<T>)*(terms_ + plan_.d)) + (2 * terms_);
  }

  void reset(int component) {
    for (Size term = 0; term < terms_; ++term) sums_[(component * terms_) + term] = Pack<T>{};
  }

  void add(const Tile<T>& tile, int component, const T* shares) {
    for_each_block<kBlock>(plan_.d, [&](int start, auto size) {
      if (plan_.order == MomentOrder::means) {
        own_terms<MomentOrder::means, size>(tile, component, shares, start);
      } else if (plan_.order == MomentOrder::diagonal) {
        own_terms<MomentOrder::diagonal, size>(tile, component, shares, start);
      } else {
        own_terms<MomentOrder::full, size>(tile, component, shares, start);
        // Only the first block is short, and it has no earlier columns.
        if constexpr (size == kBlock) {
          for_each_block<kBlock>(start, [&](int earlier, auto width) {
            cross_terms<width>(tile, component, start, earlier);
          });
        }
      }
    });
  }

  /// Returns the mass of the rows that the component won, and adds their moments.
  T add_winners(const Tile<T>& tile, int component, const T* winners, const T* weights) {
    T mass = 0;
    with_count<kMostWinnerColumns>(plan_.d, [&](auto d) {
      mass = plan_.order == MomentOrder::diagonal
                 ? won_terms<d, true>(tile, component, winners, weights)
                 : won_terms<d, false>(tile, component, winners, weights);
    });
    return mass;
  }

  void flush(int component, double* moments) const {
    for (Size term = 0; term < terms_; ++term) {
      moments[term] += predux(sums_[(component * terms_) + term]);
    }
  }

 private:
  static constexpr int kBlock = kManyRegisters ? 4 : 3;

  [[nodiscard]] Pack<T>* triangle_row(int component, Size row) const {
    return sums_ + (component * terms_) + plan_.d + (row * (row + 1) / 2);
  }

  template <int N>
  MIXSCOUT_INLINE void load_centre(int component, int start, Pack<T> (&centre)[N]) const {
    MIXSCOUT_UNROLL
    for (int i = 0; i < N; ++i) {
      centre[i] = broadcast(plan_.centres[(Size{component} * plan_.d) + start + i]);
    }
  }

  template <int N, bool Squares>
  T won_terms(const Tile<T>& tile, int component, const T* winners, const T* weights) {
    const T* centre = plan_.centres + (Size{component} * plan_.d);
    const T* x = tile.values;
    Pack<T> mass = {};
    Pack<T> terms[2 * N] = {};
    const int n_rows = tile.padded_rows;
    for (int row = 0; row < n_rows; row += kLanes<T>) {
      const Pack<T> share = load(winners + row) == T(component) ? load(weights + row) : Pack<T>{};
      mass += share;
      MIXSCOUT_UNROLL
      for (int i = 0; i < N; ++i) {
        const Pack<T> gap = load(x + (i * kPitch<T>)+row) - centre[i];
        terms[i] = pmadd(share, gap, terms[i]);
        if constexpr (Squares) terms[N + i] = pmadd(share * gap, gap, terms[N + i]);
      }
    }
    MIXSCOUT_UNROLL
    for (int i = 0; i < (Squares ? 2 * N : N); ++i) sums_[(component * terms_) + i] += terms[i];
    return predux(mass);
  }

  /// The first moments of N columns, and their products with each other.
  template <MomentOrder Order, int N>
  void own_terms(const Tile<T>& tile, int component, const T* shares, int start) {
    const T* x = tile.column(start);

    T* weighted = weighted_;
    Pack<T> centre[N];
    load_centre(component, start, centre);
    Pack<T> first[N] = {};
    Pack<T> second[N][N] = {};
    const int n_rows = tile.padded_rows;
    for (int row = 0; row < n_rows; row += kLanes<T>) {
      const Pack<T> share = load(shares + row);
      Pack<T> gap[N];
      MIXSCOUT_UNROLL
      for (int i = 0; i < N; ++i) {
        gap[i] = load(x + (i * kPitch<T>)+row) - centre[i];
        const Pack<T> pull = share * gap[i];
        first[i] += pull;
        if constexpr (Order == MomentOrder::diagonal) {
          second[i][i] = pmadd(pull, gap[i], second[i][i]);
        } else if constexpr (Order == MomentOrder::full) {
          if constexpr (N == kBlock) store(weighted + (i * kPitch<T>)+row, pull);
          MIXSCOUT_UNROLL
          for (int b = 0; b <= i; ++b) second[i][b] = pmadd(pull, gap[b], second[i][b]);
        }
      }
    }
    Pack<T>* sums = sums_ + (component * terms_);
    MIXSCOUT_UNROLL
    for (int i = 0; i < N; ++i) {
      sums[start + i] += first[i];
      if constexpr (Order == MomentOrder::diagonal) {
        sums[plan_.d + start + i] += second[i][i];
      } else if constexpr (Order == MomentOrder::full) {
        MIXSCOUT_UNROLL
        for (int b = 0; b <= i; ++b) triangle_row(component, start + i)[start + b] += second[i][b];
      }
    }
  }

  /// The products of the current block of columns with N earlier ones.
  template <int N>
  void cross_terms(const Tile<T>& tile, int component, int start, int earlier) {
    // Centring again is cheaper than a second copy of the tile in the first-level cache.
    const T* x = tile.column(earlier);
    Pack<T> centre[N];
    load_centre(component, earlier, centre);
    Pack<T> second[kBlock][N];
    Pack<T>* sums[kBlock];
    MIXSCOUT_UNROLL
    for (int i = 0; i < kBlock; ++i) {
      sums[i] = triangle_row(component, start + i) + earlier;
      MIXSCOUT_UNROLL
      for (int b = 0; b < N; ++b) second[i][b] = sums[i][b];
    }
    for (int row = 0; row < tile.padded_rows; row += kLanes<T>) {
      Pack<T> gap[N];
      MIXSCOUT_UNROLL
      for (int b = 0; b < N; ++b) gap[b] = load(x + (b * kPitch<T>)+row) - centre[b];
      MIXSCOUT_UNROLL
      for (int i = 0; i < kBlock; ++i) {
        const Pack<T> pull = load(weighted_ + (i * kPitch<T>)+row);
        MIXSCOUT_UNROLL
        for (int b = 0; b < N; ++b) second[i][b] = pmadd(pull, gap[b], second[i][b]);
      }
    }
    MIXSCOUT_UNROLL
    for (int i = 0; i < kBlock; ++i) {
      MIXSCOUT_UNROLL
      for (int b = 0; b < N; ++b) sums[i][b] = second[i][b];
    }
  }

  const BlockPlan<T>& plan_;
  Size terms_;
  Pack<T>* sums_ = nullptr;

  T* weighted_ = nullptr;
};

}  // namespace mixscout::kernels::MIXSCOUT_ISA
