// Moments with the columns in the lanes, from only the rows that have a share in the component.
// Hard and drawn assignments thus put each row into one component, and EM skips what is negligible.
// Lanes past the last column hold whatever follows in memory, and are never read out.
#pragma once

#include "kernels/tile.hpp"

namespace mixscout::kernels::MIXSCOUT_ISA {

template <class T>
class SparseMoments {
 public:
  SparseMoments(Arena& arena, const BlockPlan<T>& plan)
      : plan_(plan), width_(round_up(plan.d, kLanes<T>)), packs_(int(width_ / kLanes<T>)) {
    const bool full = plan.order == MomentOrder::full;
    size_ = width_ * (1 + (full ? plan.d : 1));
    sums_ = arena.take<T>(plan.order == MomentOrder::none ? 0 : plan.k * size_);
    // The odd pitch keeps the staged rows out of each other's cache sets.
    pitch_ = Size{packs_ | 1} * kLanes<T>;
    centred_ = arena.take<T>(full ? kBatch * pitch_ : 0);
    weighted_ = arena.take<T>(full ? kBatch * pitch_ : 0);
    row_cost_ = 6 + (3 * Size{packs_}) + (full ? Size{plan.d} * (packs_ + 1) / 2 : 0);
  }

  /// Roughly the vector operations for so many rows.
  [[nodiscard]] Size cost(int n_rows) const { return ((n_rows + 2) * row_cost_) + 60; }

  void reset(int component) { __builtin_memset(sums_ + (component * size_), 0, size_ * sizeof(T)); }

  /// Adds the rows in `members`, which lie `stride` apart from `rows` on.
  void add(const T* rows, Size stride, const RowSet<T>& members, int component, const T* shares) {
    int list[kTileRows<T>];
    int count = 0;
    members.for_each([&](int row) { list[count++] = row; });
    const int n_batches = plan_.order == MomentOrder::full ? (count + kBatch - 1) / kBatch : 1;
    for (int batch = 0; batch < n_batches; ++batch) {
      const int first = count * batch / n_batches;
      const Batch part{rows, stride, shares, list + first,
                       (count * (batch + 1) / n_batches) - first};
      for_each_block<kManyRegisters ? 4 : 2>(packs_, [&](int pack, auto size) {
        if (plan_.order == MomentOrder::means) {
          stage<MomentOrder::means, size>(part, component, pack * kLanes<T>);
        } else if (plan_.order == MomentOrder::diagonal) {
          stage<MomentOrder::diagonal, size>(part, component, pack * kLanes<T>);
        } else {
          stage<MomentOrder::full, size>(part, component, pack * kLanes<T>);
        }
      });
      if (plan_.order == MomentOrder::full) add_triangle(component, part.count);
    }
  }

  /// Adds each row to its winner. With no list of members to make, this suits many components.
  /// `masses` is the mass in the first record.
  void add_to_winners(const T* rows, Size stride, int count, const T* winners, const T* weights,
                      double* masses) {
    const bool squares = plan_.order == MomentOrder::diagonal;
    for_each_block<8>(packs_, [&](int pack, auto size) {
      const Size start = Size{pack} * kLanes<T>;
      if (squares) {
        scatter<true, size>(rows, stride, start, count, winners, weights, masses);
      } else {
        scatter<false, size>(rows, stride, start, count, winners, weights, masses);
      }
    });
  }

  void flush(int component, double* moments) const {
    const T* sums = sums_ + (component * size_);
    const Size d = plan_.d;
    for (Size a = 0; a < d; ++a) *moments++ += sums[a];
    for (Size a = 0; a < d; ++a) {
      if (plan_.order == MomentOrder::diagonal) *moments++ += sums[width_ + a];
      if (plan_.order != MomentOrder::full) continue;
      for (Size b = 0; b <= a; ++b) *moments++ += sums[((a + 1) * width_) + b];
    }
  }

 private:
  static constexpr int kBatch = 2 * 128 / sizeof(T);
  static constexpr int kBlockRows = kManyRegisters ? 8 : 4;
  static constexpr int kBlockPacks = 3;

  struct Batch {
    const T* rows;
    Size stride;
    const T* shares;
    const int* list;
    int count;
  };

  /// Centres N vectors of columns, and sums what needs no other column.
  template <MomentOrder Order, int N>
  void stage(const Batch& batch, int component, Size start) {
    const Size pitch = pitch_;
    T* centred = centred_;
    T* weighted = weighted_;
    Pack<T> centre[N];
    MIXSCOUT_UNROLL
    for (int c = 0; c < N; ++c) {
      centre[c] = load(plan_.centres + (Size{component} * plan_.d) + start + (c * kLanes<T>));
    }
    Pack<T> first[N] = {};
    Pack<T> second[N] = {};
    for (int i = 0; i < batch.count; ++i) {
      const T* x = batch.rows + (batch.list[i] * batch.stride) + start;
      const T share = batch.shares[batch.list[i]];
      MIXSCOUT_UNROLL
      for (int c = 0; c < N; ++c) {
        const Pack<T> gap = load(x + (c * kLanes<T>)) - centre[c];
        const Pack<T> pull = gap * share;
        first[c] += pull;
        if constexpr (Order == MomentOrder::diagonal) {
          second[c] = pmadd(pull, gap, second[c]);
        } else if constexpr (Order == MomentOrder::full) {
          store(centred + (i * pitch) + start + (c * kLanes<T>), gap);
          store(weighted + (i * pitch) + start + (c * kLanes<T>), pull);
        }
      }
    }
    T* sums = sums_ + (component * size_) + start;
    MIXSCOUT_UNROLL
    for (int c = 0; c < N; ++c) {
      add_to(sums + (c * kLanes<T>), first[c]);
      if constexpr (Order == MomentOrder::diagonal) {
        add_to(sums + width_ + (c * kLanes<T>), second[c]);
      }
    }
  }

  template <bool Squares, int N>
  void scatter(const T* rows, Size stride, Size start, int count, const T* winners,
               const T* weights, double* masses) {
    const Size record_stride = plan_.record_stride;
    const Size d = plan_.d;
    const Size size = size_;
    const Size width = width_;
    const T* centres = plan_.centres + start;
    T* all_sums = sums_ + start;
    for (int row = 0; row < count; ++row) {
      const Size j = Size(winners[row]);
      const T* x = rows + (row * stride) + start;
      const Pack<T> weight = broadcast(weights[row]);
      T* sums = all_sums + (j * size);
      if (start == 0) masses[j * record_stride] += weights[row];
      MIXSCOUT_UNROLL
      for (int at = 0; at < N * kLanes<T>; at += kLanes<T>) {
        const Pack<T> gap = load(x + at) - load(centres + (j * d) + at);
        const Pack<T> pull = gap * weight;
        add_to(sums + at, pull);
        if constexpr (Squares) add_to(sums + width + at, pull * gap);
      }
    }
  }

  void add_triangle(int component, int count) {
    for (int top = 0; top < plan_.d; top += kBlockRows) {
      const int height = at_most(plan_.d - top, kBlockRows);
      const int packs = (top + height + kLanes<T> - 1) / kLanes<T>;
      with_count<kBlockRows>(height, [&](auto n_rows) {
        for (int pack = 0; pack < packs;) {
          // Two and two is quicker than three and one.
          const int width = packs - pack == 4 ? 2 : at_most(packs - pack, kBlockPacks);
          with_count<kBlockPacks>(width, [&](auto n_packs) {
            products<decltype(n_rows)::value, n_packs>(component, count, top, pack * kLanes<T>);
          });
          pack += width;
        }
      });
    }
  }

  template <int R, int N>
  void products(int component, int count, Size top, Size start) {
    const Size width = width_;
    T* sums = sums_ + (component * size_) + ((top + 1) * width) + start;
    Pack<T> block[R][N];
    MIXSCOUT_UNROLL
    for (int r = 0; r < R; ++r) {
      MIXSCOUT_UNROLL
      for (int c = 0; c < N; ++c) block[r][c] = load(sums + (r * width) + (c * kLanes<T>));
    }
    for (int i = 0; i < count; ++i) {
      Pack<T> gap[N];
      MIXSCOUT_UNROLL
      for (int c = 0; c < N; ++c) gap[c] = load(centred_ + (i * pitch_) + start + (c * kLanes<T>));
      MIXSCOUT_UNROLL
      for (int r = 0; r < R; ++r) {
        const Pack<T> pull = broadcast(weighted_[(i * pitch_) + top + r]);
        MIXSCOUT_UNROLL
        for (int c = 0; c < N; ++c) block[r][c] = pmadd(pull, gap[c], block[r][c]);
      }
    }
    MIXSCOUT_UNROLL
    for (int r = 0; r < R; ++r) {
      MIXSCOUT_UNROLL
      for (int c = 0; c < N; ++c) store(sums + (r * width) + (c * kLanes<T>), block[r][c]);
    }
  }

  const BlockPlan<T>& plan_;
  Size width_;
  int packs_;
  Size size_, pitch_, row_cost_;
  T* sums_;
  T* centred_;
  T* weighted_;
};

}  // namespace mixscout::kernels::MIXSCOUT_ISA
