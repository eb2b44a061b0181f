// Covariances of low rank plus a diagonal. They run as the diagonal form, and this file adds the
// rest, at a cost of d r for a row and a component. It is for float64 only.
//
// With u = x - centre and t = W u (see base/low_rank.hpp), the log density gains |t|^2 / 2. In
// place of the d x d scatter S a pass sums its diagonal, and S B for a few probes B.
//
// Missing cells first get the diagonal form's fills, which make u = 0 there. Let G have the row
// deviation_a * W_a for each missing column a, and let N = I - G' G. The gain is then
// (t' inverse(N) t - log det N) / 2. In units of the deviations, the cells have the conditional
// mean G inverse(N) t, and the conditional covariance I + G inverse(N) G'.
#pragma once

#include "kernels/missing.hpp"

namespace mixscout::kernels::MIXSCOUT_ISA {

/// A matrix whose entry (i, j) is values[i * row_stride + j * column_stride].
struct Strided {
  const double* values;
  Size row_stride, column_stride;
};

template <int Rows, int Packs>
[[gnu::noinline]] void add_product_block(const Strided& left, const double* right, Size depth,
                                         Size width, double* out) {
  constexpr int kWidth = kLanes<double>;
  Pack<double> sums[Rows][Packs] = {};
  const double* column = left.values;
  const Size row_stride = left.row_stride;
  for (Size step = 0; step < depth; ++step, column += left.column_stride, right += width) {
    MIXSCOUT_UNROLL
    for (int i = 0; i < Rows; ++i) {
      const Pack<double> factor = broadcast(column[i * row_stride]);
      MIXSCOUT_UNROLL
      for (int v = 0; v < Packs; ++v) {
        sums[i][v] = pmadd(factor, load(right + (Size{v} * kWidth)), sums[i][v]);
      }
    }
  }
  MIXSCOUT_UNROLL
  for (int i = 0; i < Rows; ++i) {
    MIXSCOUT_UNROLL
    for (int v = 0; v < Packs; ++v) add_to(out + (i * width) + (Size{v} * kWidth), sums[i][v]);
  }
}

/// out (rows x width) += left (rows x depth) * right (depth x width). The width is whole vectors.
inline void add_product(const Strided& left, const double* right, int rows, Size depth, Size width,
                        double* out) {
  for_each_block<3>(int(width / kLanes<double>), [&](int pack, auto packs) {
    const Size start = Size{pack} * kLanes<double>;
    for_each_block<kManyRegisters ? 8 : 4>(rows, [&](int row, auto size) {
      add_product_block<decltype(size)::value, decltype(packs)::value>(
          {left.values + (row * left.row_stride), left.row_stride, left.column_stride},
          right + start, depth, width, out + (row * width) + start);
    });
  });
}

class LowRankTerms {
 public:
  template <class T>
  LowRankTerms(Arena& arena, const BlockPlan<T>& plan)
      : tables_(plan.low_rank),
        d_(plan.d),
        rank_(tables_.rank),
        width_(padded_rank(rank_)),
        probe_width_(padded_rank(tables_.n_probes)),
        projected_(arena.take<double>(rank_ * kPitch<double>)),
        centred_(arena.take<double>(sketches() ? kBatch * d_ : 0)),
        along_(arena.take<double>((kBatch + rank_) * probe_width_)) {
    if (plan.missing.means == nullptr) return;
    inverse_ = arena.take<double>((rank_ + 1) * width_);
    gathered_ = arena.take<double>(d_ * width_);
    solved_ = arena.take<double>(d_ * width_);
    spread_ = arena.take<double>(d_ * probe_width_);
  }

  [[nodiscard]] bool any() const { return rank_ > 0; }
  [[nodiscard]] bool sketches() const { return tables_.n_probes > 0; }

  /// Completes the diagonal form's scores of `count` components, before any heavy tails. With
  /// missing cells it is one component, whose fills and corrections are completed too.
  void add_scores(const BlockPlan<double>& plan, const Tile<double>& tile,
                  MissingCells<double>& missing, int first, int count, double* scores) {
    const bool projects_once = tables_.shifts != nullptr && !missing.any();
    for (int row = 0; row < tile.padded_rows; row += kStripRows<double>) {
      tables_.poll();
      if (projects_once) project(tile, row, 0, plan.centres);
      for (int j = first; j < first + count; ++j) {
        if (!projects_once) project(tile, row, j, plan.centres + (j * d_));
        if (missing.any()) continue;
        add_squares(row, projects_once ? tables_.shifts + (Size{j} * rank_) : nullptr,
                    plan.offsets[j], scores + ((j - first) * kPitch<double>));
      }
    }
    if (missing.any()) add_scores_with_gaps(plan, tile, missing, first, scores);
  }

  /// Adds the `members` of `rows`, which hold the component's fills, to its record. `weights` are
  /// the shares, times the weights of any heavy tails.
  void add_sketch(const BlockPlan<double>& plan, const Strided& rows, const RowSet<double>& members,
                  const MissingCells<double>& missing, int component, const double* weights,
                  const double* shares, double* record) {
    const double* centre = plan.centres + (component * d_);
    const double* probes = tables_.probes + (component * tables_.probe_stride);
    double* products = record + plan.record_stride - (d_ * probe_width_);
    int batch[kBatch];
    int count = 0;
    const auto add_batch = [&] {
      __builtin_memset(along_, 0, count * probe_width_ * sizeof(double));
      add_product({centred_, d_, 1}, probes, count, d_, probe_width_, along_);
      for (int i = 0; i < count; ++i) {
        for (Size p = 0; p < probe_width_; ++p) along_[(i * probe_width_) + p] *= weights[batch[i]];
      }
      add_product({centred_, 1, d_}, along_, int(d_), count, probe_width_, products);
      count = 0;
    };
    members.for_each([&](int row) {
      const double* x = rows.values + (row * rows.row_stride);
      double* centred = centred_ + (count * d_);
      for (Size a = 0; a < d_; ++a) centred[a] = x[a] - centre[a];
      batch[count++] = row;
      if (count == kBatch) add_batch();
    });
    if (count > 0) add_batch();
    if (!missing.any() || !any()) return;
    members.for_each([&](int row) {
      add_conditional(plan, missing.gaps_of(row), component, shares[row], probes,
                      record + kFirstMoments + d_, products);
    });
  }

 private:
  static constexpr int kBatch = 16;
  static constexpr int kWidth = kLanes<double>;
  using Gaps = MissingCells<double>::Gaps;

  /// Sets t for the strip that begins at `row`.
  void project(const Tile<double>& tile, int row, int component, const double* centre) const {
    const double* projection = tables_.projections + (component * tables_.projection_stride);
    for_each_block<kManyRegisters ? 6 : 5>(rank_, [&](int start, auto size) {
      project_block<decltype(size)::value>(tile.values + row, centre, projection + (start * d_),
                                           projected_ + (start * kPitch<double>)+row);
    });
  }

  template <int N>
  [[gnu::noinline]] void project_block(const double* x, const double* centre,
                                       const double* projection, double* out) const {
    const Size d = d_;
    Pack<double> sums[N][kStripPacks] = {};
    for (Size a = 0; a < d; ++a, x += kPitch<double>) {
      Pack<double> gaps[kStripPacks];
      MIXSCOUT_UNROLL
      for (int v = 0; v < kStripPacks; ++v) gaps[v] = load(x + (Size{v} * kWidth)) - centre[a];
      MIXSCOUT_UNROLL
      for (int i = 0; i < N; ++i) {
        const Pack<double> factor = broadcast(projection[(i * d) + a]);
        MIXSCOUT_UNROLL
        for (int v = 0; v < kStripPacks; ++v) sums[i][v] = pmadd(factor, gaps[v], sums[i][v]);
      }
    }
    MIXSCOUT_UNROLL
    for (int i = 0; i < N; ++i) {
      MIXSCOUT_UNROLL
      for (int v = 0; v < kStripPacks; ++v) {
        store(out + (i * kPitch<double>)+(Size{v} * kWidth), sums[i][v]);
      }
    }
  }

  /// Rounding errors cannot lift a score above the peak, and one that overflowed stays the least.
  template <class V>
  static V raised(V score, V squares, V peak) {
    return score > kLeastLogDensity<double> ? at_most<V>(score + (0.5 * squares), peak) : score;
  }

  void add_squares(int strip, const double* shift, double peak, double* scores) const {
    for (int row = strip; row < strip + kStripRows<double>; row += kWidth) {
      Pack<double> squares = {};
      for (int i = 0; i < rank_; ++i) {
        const Pack<double> t =
            load(projected_ + (i * kPitch<double>)+row) - (shift != nullptr ? shift[i] : 0);
        squares = pmadd(t, t, squares);
      }
      store(scores + row, raised(load(scores + row), squares, broadcast(peak)));
    }
  }

  [[nodiscard]] double dot(const double* a, const double* b) const {
    Pack<double> sum = {};
    for (Size i = 0; i < width_; i += kWidth) sum = pmadd(load(a + i), load(b + i), sum);
    return predux(sum);
  }

  /// Sets gathered_ to G, and inverse_ to that of N, by Gauss-Jordan elimination. Returns log det
  /// N.
  double invert(const Gaps& gaps, int component) {
    const double* table = tables_.by_column + (component * tables_.by_column_stride);
    const Size width = width_;
    for (int i = 0; i < gaps.count; ++i) {
      for (Size c = 0; c < width; c += kWidth) {
        store(gathered_ + (i * width) + c, load(table + (gaps.columns[i] * width) + c));
      }
    }
    double* n = inverse_;
    __builtin_memset(n, 0, rank_ * width * sizeof(double));
    add_product({gathered_, 1, width}, gathered_, rank_, gaps.count, width, n);
    for (Size at = 0; at < rank_ * width; at += kWidth) store(n + at, -load(n + at));
    for (int p = 0; p < rank_; ++p) n[(p * width) + p] += 1;
    double log_determinant = 0;
    double determinant = 1;
    for (int p = 0; p < rank_; ++p) {
      double* pivot_row = n + (p * width);
      const double pivot = at_least(pivot_row[p], 1e-15);
      determinant *= pivot;
      if (determinant < 1e-250 || p + 1 == rank_) {
        log_determinant += __builtin_log(determinant);
        determinant = 1;
      }
      // With 1 + pivot here, the update of another row leaves -entry / pivot in column p.
      pivot_row[p] = 1 + pivot;
      for (Size c = 0; c < width; c += kWidth) store(pivot_row + c, load(pivot_row + c) / pivot);
      for (int i = 0; i < rank_; ++i) {
        if (i == p) continue;
        const Pack<double> factor = broadcast(-n[(i * width) + p]);
        for (Size c = 0; c < width; c += kWidth) {
          add_to(n + (i * width) + c, factor * load(pivot_row + c));
        }
      }
      pivot_row[p] = 1 / pivot;
    }
    return log_determinant;
  }

  void add_scores_with_gaps(const BlockPlan<double>& plan, const Tile<double>& tile,
                            MissingCells<double>& missing, int component, double* scores) {
    const double* reciprocals = plan.factors + (component * d_);
    double* solution = inverse_ + (rank_ * width_);
    for (int row = 0; row < tile.rows; ++row) {
      const Gaps gaps = missing.gaps_of(row);
      const double* t = projected_ + row;
      double squares = 0;
      if (gaps.count == 0) {
        for (int i = 0; i < rank_; ++i) squares += t[i * kPitch<double>] * t[i * kPitch<double>];
      } else {
        gaps.corrections[component] -= 0.5 * invert(gaps, component);
        __builtin_memset(solution, 0, width_ * sizeof(double));
        add_product({t, 0, kPitch<double>}, inverse_, 1, rank_, width_, solution);
        for (int i = 0; i < rank_; ++i) squares += t[i * kPitch<double>] * solution[i];
        for (int i = 0; i < gaps.count; ++i) {
          gaps.fills[(i * gaps.stride) + component] +=
              dot(gathered_ + (i * width_), solution) / reciprocals[gaps.columns[i]];
        }
      }
      scores[row] = raised(scores[row], squares, plan.offsets[component]);
    }
  }

  /// The diagonal form has added the noise to `squares` already.
  void add_conditional(const BlockPlan<double>& plan, const Gaps& gaps, int component, double share,
                       const double* probes, double* squares, double* products) {
    if (gaps.count == 0) return;
    const double* reciprocals = plan.factors + (component * d_);
    const Size width = probe_width_;
    invert(gaps, component);
    __builtin_memset(solved_, 0, gaps.count * width_ * sizeof(double));
    add_product({gathered_, width_, 1}, inverse_, gaps.count, rank_, width_, solved_);
    for (int i = 0; i < gaps.count; ++i) {
      const Size a = gaps.columns[i];
      const double deviation = 1 / reciprocals[a];
      squares[a] +=
          share * deviation * deviation * dot(gathered_ + (i * width_), solved_ + (i * width_));
      for (Size c = 0; c < width; c += kWidth) {
        store(spread_ + (i * width) + c, deviation * load(probes + (a * width) + c));
      }
    }
    __builtin_memset(along_, 0, rank_ * width * sizeof(double));
    add_product({gathered_, 1, width_}, spread_, rank_, gaps.count, width, along_);
    add_product({solved_, width_, 1}, along_, gaps.count, rank_, width, spread_);
    for (int i = 0; i < gaps.count; ++i) {
      const Size a = gaps.columns[i];
      const double scale = share / reciprocals[a];
      for (Size c = 0; c < width; c += kWidth) {
        add_to(products + (a * width) + c, scale * load(spread_ + (i * width) + c));
      }
    }
  }

  LowRankTables tables_;
  Size d_;
  int rank_;
  Size width_, probe_width_;
  double* projected_;           ///< t: one tile column for each factor.
  double* centred_;             ///< A batch of rows.
  double* along_;               ///< Products with the probes.
  double* inverse_ = nullptr;   ///< Of N, and then its product with t.
  double* gathered_ = nullptr;  ///< G.
  double* solved_ = nullptr;    ///< G inverse(N).
  double* spread_ = nullptr;    ///< The missing cells' rows of the probes, then of the products.
};

}  // namespace mixscout::kernels::MIXSCOUT_ISA
