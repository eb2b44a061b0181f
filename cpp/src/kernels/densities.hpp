// The log density of every row of a tile under every component, for each DensityForm.
#pragma once

#include "kernels/heavy_tails.hpp"
#include "kernels/low_rank.hpp"

namespace mixscout::kernels::MIXSCOUT_ISA {

template <class T>
class Densities {
 public:
  Densities(Arena& arena, const BlockPlan<T>& plan)
      : plan_(plan),
        centred_(arena.take<T>(Size{plan.d} * kStripRows<T>)),
        whitened_(arena.take<T>(Size{plan.d} * kStripRows<T>)) {}

  /// Writes one tile column of `scores` per component.
  void evaluate(const Rows& rows, const Tile<T>& tile, MissingCells<T>& missing,
                LowRankTerms& low_rank, HeavyTails<T>& tails, T* scores) {
    const int k = plan_.k;
    const int n_strips = tile.padded_rows / kStripRows<T>;
    // One component at a time keeps its matrix in cache, and lets it have its own fills.
    const int together = plan_.form == DensityForm::full || missing.any() ? 1 : k;
    const bool is_small = plan_.form == DensityForm::full && plan_.d <= kMostInRegisters;
    Prefetcher next(rows, tile.begin + tile.rows, kTileRows<T>,
                    is_small ? k : n_strips * (together == 1 ? k : (k + kBlock - 1) / kBlock));
    for (int first = 0; first < k; first += together) {
      T* out = scores + (first * kPitch<T>);
      missing.fill(first, tile.values, 1, kPitch<T>);
      if (is_small) {
        next.fetch_part();
        with_count<kMostInRegisters>(plan_.d,
                                     [&](auto d) { full_in_registers<d>(tile, first, out); });
      } else if (plan_.form == DensityForm::full) {
        full(tile, first, out, next);
      } else if (plan_.form == DensityForm::given) {
        given(rows, tile, first, together, out);
      } else {
        for (int row = 0; row < tile.padded_rows; row += kStripRows<T>) {
          strip<Keep::all>(tile.values + row, first, together, out + row, next);
        }
      }
      if constexpr (std::is_same_v<T, double>) {
        if (low_rank.any()) low_rank.add_scores(plan_, tile, missing, first, together, out);
      }
      for (int j = first; tails.any() && j < first + together; ++j) {
        tails.apply(tile, missing, j, scores + (j * kPitch<T>));
      }
      missing.correct(first, out);
    }
  }

  /// Whether find_best() can stand in for evaluate().
  [[nodiscard]] bool can_find_best() const {
    return plan_.form >= DensityForm::shared && plan_.form <= DensityForm::linear &&
           plan_.missing.means == nullptr && plan_.tails.degrees_of_freedom == nullptr &&
           !plan_.is_overdispersed && plan_.low_rank.rank == 0;
  }

  /// Writes only each row's greatest score and, one tile column further, its component.
  void find_best(const Rows& rows, const Tile<T>& tile, T* best) {
    Prefetcher next(rows, tile.begin + tile.rows, tile.rows,
                    tile.padded_rows / kStripRows<T> * ((plan_.k + kBlock - 1) / kBlock));
    for (int row = 0; row < tile.padded_rows; row += kLanes<T>) {
      store(best + row, broadcast(kLeastLogDensity<T>));
      store(best + kPitch<T> + row, Pack<T>{});
    }
    for (int row = 0; row < tile.padded_rows; row += kStripRows<T>) {
      strip<Keep::best>(tile.values + row, 0, plan_.k, best + row, next);
    }
  }

 private:
  enum class Keep : std::uint8_t { all, best };

  static constexpr int kBlock = 4;
  static constexpr int kPacks = kStripPacks;
  static constexpr Size kStrip = kStripRows<T>;
  /// So many columns of two vectors of rows fit in registers.
  static constexpr int kMostInRegisters = kManyRegisters ? 13 : 6;
  template <int N>
  using Block = Pack<T>[N][kPacks];

  /// The forms that take several components at once.
  template <Keep Kept>
  MIXSCOUT_INLINE void strip(const T* x, int first, int count, T* out, Prefetcher& next) {
    const auto each_block = [&](auto&& body) {
      for_each_block<kBlock>(count, [&](int start, auto size) {
        next.fetch_part();
        body(first + start, size, Kept == Keep::all ? out + (start * kPitch<T>) : out);
      });
    };
    switch (plan_.form) {
      case DensityForm::shared:
        whiten_shared(x);
        each_block([&](int j, auto size, T* to) {
          distances<DensityForm::shared, size, Kept>(whitened_, kStrip, plan_.whitened_centres, j,
                                                     to);
        });
        break;
      case DensityForm::diagonal:
        each_block([&](int j, auto size, T* to) {
          distances<DensityForm::diagonal, size, Kept>(x, kPitch<T>, plan_.centres, j, to);
        });
        break;
      case DensityForm::cityblock:
        each_block([&](int j, auto size, T* to) {
          distances<DensityForm::cityblock, size, Kept>(x, kPitch<T>, plan_.centres, j, to);
        });
        break;
      default:
        if (plan_.origin != nullptr) centre(x, plan_.origin);
        each_block([&](int j, auto size, T* to) {
          linear<size, Kept>(plan_.origin != nullptr ? centred_ : x,
                             plan_.origin != nullptr ? kStrip : kPitch<T>, j, to);
        });
    }
  }

  MIXSCOUT_INLINE void to_scores(int component, T scale, Pack<T> (&sums)[kPacks]) const {
    MIXSCOUT_UNROLL
    for (int v = 0; v < kPacks; ++v) {
      sums[v] = pmadd(sums[v], broadcast(scale), broadcast(plan_.offsets[component]));
    }
  }

  /// Hands over the scores of N components from `first` on.
  template <int N, Keep Kept>
  MIXSCOUT_INLINE void emit(int first, const Block<N>& scores, T* out) const {
    MIXSCOUT_UNROLL
    for (int v = 0; v < kPacks; ++v, out += kLanes<T>) {
      if constexpr (Kept == Keep::all) {
        MIXSCOUT_UNROLL
        for (int i = 0; i < N; ++i) {
          store(out + (i * kPitch<T>), pmax(scores[i][v], broadcast(kLeastLogDensity<T>)));
        }
      } else {
        Pack<T> best = load(out);
        Pack<T> winner = load(out + kPitch<T>);
        MIXSCOUT_UNROLL
        for (int i = 0; i < N; ++i) {
          winner = scores[i][v] > best ? broadcast(T(first + i)) : winner;
          best = pmax(best, scores[i][v]);
        }
        store(out, best);
        store(out + kPitch<T>, winner);
      }
    }
  }

  /// Adds the first `depth` columns of N matrix rows, times the strip x, to z.
  template <int N>
  MIXSCOUT_INLINE void multiply_add(const T* matrix, const T* x, Size pitch, int depth,
                                    Block<N>& z) const {
    const Size d = plan_.d;
    for (int column = 0; column < depth; ++column) {
      Pack<T> values[kPacks];
      MIXSCOUT_UNROLL
      for (int v = 0; v < kPacks; ++v) values[v] = load(x + (column * pitch) + (v * kLanes<T>));
      MIXSCOUT_UNROLL
      for (int i = 0; i < N; ++i) {
        const Pack<T> factor = broadcast(matrix[(i * d) + column]);
        MIXSCOUT_UNROLL
        for (int v = 0; v < kPacks; ++v) z[i][v] = pmadd(factor, values[v], z[i][v]);
      }
    }
  }

  /// Hands each vector of factor * (x - centre) to `use`, for a lower triangular factor.
  template <class Use>
  MIXSCOUT_INLINE void whiten(const T* x, const T* centre, const T* factor, Use&& use) const {
    const Size d = plan_.d;
    T* centred = centred_;
    for_each_block<kBlock>(plan_.d, [&](int start, auto count) __attribute__((always_inline)) {
      constexpr int size = decltype(count)::value;
      const T* matrix = factor + (start * d);
      Block<size> z = {};
      MIXSCOUT_UNROLL
      for (int b = 0; b < size; ++b) {
        const int column = start + b;
        Pack<T> values[kPacks];
        MIXSCOUT_UNROLL
        for (int v = 0; v < kPacks; ++v) {
          values[v] = load(x + (column * kPitch<T>)+(v * kLanes<T>)) - centre[column];
          store(centred + (column * kStrip) + (v * kLanes<T>), values[v]);
        }
        MIXSCOUT_UNROLL
        for (int i = b; i < size; ++i) {
          const Pack<T> entry = broadcast(matrix[(i * d) + column]);
          MIXSCOUT_UNROLL
          for (int v = 0; v < kPacks; ++v) z[i][v] = pmadd(entry, values[v], z[i][v]);
        }
      }
      multiply_add<size>(matrix, centred, kStrip, start, z);
      MIXSCOUT_UNROLL
      for (int i = 0; i < size; ++i) {
        MIXSCOUT_UNROLL
        for (int v = 0; v < kPacks; ++v) use(start + i, v, z[i][v]);
      }
    });
  }

  // These are kept out of line: in one large function the compiler spills their pointers.
  [[gnu::noinline]] void whiten_shared(const T* x) const {
    T* whitened = whitened_;
    whiten(x, plan_.origin, plan_.factors, [&](int column, int v, Pack<T> z) {
      store(whitened + (column * kStrip) + (v * kLanes<T>), z);
    });
  }

  [[gnu::noinline]] void full(const Tile<T>& tile, int component, T* out, Prefetcher& next) const {
    const Size d = plan_.d;
    const T* centre = plan_.centres + (component * d);
    const T* factor = plan_.factors + (component * d * d);
    for (int row = 0; row < tile.padded_rows; row += kStrip) {
      next.fetch_part();
      Block<1> squares = {};
      whiten(tile.values + row, centre, factor,
             [&](int /*column*/, int v, Pack<T> z) { squares[0][v] = pmadd(z, z, squares[0][v]); });
      to_scores(component, T(-0.5), squares[0]);
      emit<1, Keep::all>(component, squares, out + row);
    }
  }

  template <int D>
  [[gnu::noinline]] void full_in_registers(const Tile<T>& tile, int component, T* out) const {
    constexpr int kPair = 2;
    const T* x = tile.values;
    const T* centre = plan_.centres + (Size{component} * D);
    const T* factor = plan_.factors + (Size{component} * D * D);
    const T offset = plan_.offsets[component];
    const int n_rows = tile.padded_rows;
    for (int row = 0; row < n_rows; row += kPair * kLanes<T>) {
      Pack<T> centred[D][kPair];
      Pack<T> squares[kPair] = {};
      MIXSCOUT_UNROLL
      for (int a = 0; a < D; ++a) {
        MIXSCOUT_UNROLL
        for (int v = 0; v < kPair; ++v) {
          centred[a][v] = load(x + (a * kPitch<T>)+row + (v * kLanes<T>)) - centre[a];
          Pack<T> z = centred[0][v] * factor[a * D];
          MIXSCOUT_UNROLL
          for (int b = 1; b <= a; ++b) z = pmadd(broadcast(factor[(a * D) + b]), centred[b][v], z);
          squares[v] = pmadd(z, z, squares[v]);
        }
      }
      MIXSCOUT_UNROLL
      for (int v = 0; v < kPair; ++v) {
        store(out + row + (v * kLanes<T>),
              pmax(offset - (T(0.5) * squares[v]), broadcast(kLeastLogDensity<T>)));
      }
    }
  }

  /// The forms that sum one term per column, for N components at once.
  template <DensityForm Form, int N, Keep Kept>
  [[gnu::noinline]] void distances(const T* x, Size pitch, const T* centres, int first,
                                   T* out) const {
    const Size d = plan_.d;
    Block<N> sums = {};
    for (Size column = 0; column < d; ++column) {
      MIXSCOUT_UNROLL
      for (int i = 0; i < N; ++i) {
        const Size at = ((first + i) * d) + column;
        MIXSCOUT_UNROLL
        for (int v = 0; v < kPacks; ++v) {
          Pack<T> gap = load(x + (column * pitch) + (v * kLanes<T>)) - centres[at];
          if constexpr (Form == DensityForm::cityblock) {
            sums[i][v] = pmadd(pabs(gap), broadcast(plan_.factors[at]), sums[i][v]);
          } else {
            if constexpr (Form == DensityForm::diagonal) gap *= plan_.factors[at];
            sums[i][v] = pmadd(gap, gap, sums[i][v]);
          }
        }
      }
    }
    MIXSCOUT_UNROLL
    for (int i = 0; i < N; ++i) {
      T scale = Form == DensityForm::cityblock ? T(-1) : T(-0.5);
      if constexpr (Form == DensityForm::shared) scale *= plan_.scales[first + i];
      to_scores(first + i, scale, sums[i]);
    }
    emit<N, Kept>(first, sums, out);
  }

  void centre(const T* x, const T* origin) const {
    for (int column = 0; column < plan_.d; ++column) {
      const T shift = origin[column];
      MIXSCOUT_UNROLL
      for (int row = 0; row < kStrip; row += kLanes<T>) {
        store(centred_ + (column * kStrip) + row, load(x + (column * kPitch<T>)+row) - shift);
      }
    }
  }

  template <int N, Keep Kept>
  [[gnu::noinline]] void linear(const T* x, Size pitch, int first, T* out) const {
    Block<N> scores;
    MIXSCOUT_UNROLL
    for (int i = 0; i < N; ++i) {
      MIXSCOUT_UNROLL
      for (int v = 0; v < kPacks; ++v) scores[i][v] = broadcast(plan_.offsets[first + i]);
    }
    multiply_add<N>(plan_.factors + (Size{first} * plan_.d), x, pitch, plan_.d, scores);
    emit<N, Kept>(first, scores, out);
  }

  void given(const Rows& rows, const Tile<T>& tile, int first, int count, T* out) const {
    for (int j = first; j < first + count; ++j, out += kPitch<T>) {
      for (int row = 0; row < tile.padded_rows; ++row) {
        const Size at = tile.begin + (row < tile.rows ? row : 0);
        out[row] = 1;
        if (rows.start_responsibilities != nullptr) {
          out[row] = T(rows.start_responsibilities[(at * plan_.k) + j]);
        } else if (rows.start_labels != nullptr) {
          out[row] = rows.start_labels[at] < 0 || rows.start_labels[at] == j ? 1 : 0;
        }
      }
      for (int row = 0; row < tile.padded_rows; row += kLanes<T>) {
        store(out + row, at_least(plog(load(out + row)), broadcast(kLeastLogDensity<T>)));
      }
    }
  }

  const BlockPlan<T>& plan_;
  T* centred_;
  T* whitened_;
};

/// Adds the sum of log x! over each row of a tile of counts.
template <class T>
void add_log_factorials(const BlockPlan<T>& plan, const Tile<T>& tile, T* sums) {
  using Indices = typename VectorOf<int, kLanes<T>>::Type;
  const T* table = plan.log_factorials;
  const int n_rows = tile.padded_rows;
  // Scalar loads look the values up: that is quicker than to fill a vector's lanes one by one.
  for_each_block<4>(tile.d, [&](int start, auto size) {
    int indices[decltype(size)::value][kTileRows<T>];
    for (int i = 0; i < size; ++i) {
      for (int row = 0; row < n_rows; row += kLanes<T>) {
        const Pack<T> x = load(tile.column(start + i) + row);
        Pack<T> small = x;
        if (const Pack<T> most = broadcast(T(kTabulatedFactorials - 1));
            differing_lanes<T>(x, at_most(x, most)) != 0) {
          // Stirling's series; the next term is below 1e-11 here.
          const Pack<T> series =
              ((x + T(0.5)) * plog(x)) - x + T(0.9189385332046727) + (T(1. / 12) / x);
          add_to(sums + row, x > most ? series : Pack<T>{});
          small = x > most ? Pack<T>{} : x;
        }
        *reinterpret_cast<Indices*>(indices[i] + row) = __builtin_convertvector(small, Indices);
      }
    }
    for (int row = 0; row < n_rows; ++row) {
      T sum = sums[row];
      for (const auto& column : indices) sum += table[column[row]];
      sums[row] = sum;
    }
  });
}

}  // namespace mixscout::kernels::MIXSCOUT_ISA
