// Counts whose rate follows a gamma law of shape r. Beside a linear form, a cell's log density has
// the term log Gamma(x + r), and its derivatives by r have the digamma and trigamma of x + r. Each
// comes from Stirling's series at w = x + r + 6, and the product P of the six steps up to there.
// A gap counts as x = 0, for which the terms cancel against those of r alone.
#pragma once

#include "kernels/missing.hpp"

namespace mixscout::kernels::MIXSCOUT_ISA {

template <class T>
class Overdispersion {
 public:
  Overdispersion(Arena& arena, const BlockPlan<T>& plan) : plan_(plan) {
    if (any()) counts_ = arena.take<T>(plan.d * kPitch<T>);
  }

  [[nodiscard]] bool any() const { return plan_.is_overdispersed; }

  /// Takes the values before any component has filled their gaps.
  void keep(const Tile<T>& tile) {
    __builtin_memcpy(counts_, tile.values, plan_.d * kPitch<T> * sizeof(T));
  }

  void add_scores(const Tile<T>& tile, T* scores) const {
    for (int j = 0; j < plan_.k; ++j) {
      for (int row = 0; row < tile.padded_rows; row += kLanes<T>) {
        Pack<T> sum = {};
        for (int a = 0; a < plan_.d; ++a) {
          sum += log_gamma(load(counts_ + (a * kPitch<T>)+row) + plan_.shapes[(j * plan_.d) + a]);
        }
        add_to(scores + (j * kPitch<T>)+row, sum);
      }
    }
  }

  /// Adds to the CountFields of each component and column.
  void add(const Tile<T>& tile, const MissingCells<T>& missing, const T* all_shares,
           double* sums) const {
    for (int j = 0; j < plan_.k; ++j) {
      const T* shares = all_shares + (j * kPitch<T>);
      double* fields =
          sums + plan_.first_record + (j * plan_.record_stride) + record_size(plan_.order, plan_.d);
      for (int a = 0; a < plan_.d; ++a) {
        Pack<T> squares = {}, digammas = {}, trigammas = {};
        for (int row = 0; row < tile.padded_rows; row += kLanes<T>) {
          const Pack<T> share = load(shares + row);
          if (differing_lanes<T>(share, Pack<T>{}) == 0) continue;
          const Pack<T> x = load(counts_ + (a * kPitch<T>)+row);
          squares = pmadd(share * x, x, squares);
          if (plan_.shapes == nullptr) continue;
          add_derivatives(x + plan_.shapes[(j * plan_.d) + a], share, digammas, trigammas);
        }
        fields[(a * kCountFields) + kSquares] += predux(squares);
        fields[(a * kCountFields) + kDigammas] += predux(digammas);
        fields[(a * kCountFields) + kTrigammas] += predux(trigammas);
      }
      missing.for_each_cell([&](int row, int a, const T* /*fills*/) {
        fields[(a * kCountFields) + kMissingMass] += shares[row];
      });
    }
  }

 private:
  /// With so many, P is at least 1 for any r from 0.01, and the series' error is below 1e-10.
  static constexpr int kSteps = 6;

  template <int N>
  MIXSCOUT_INLINE static Pack<T> polynomial(const double (&terms)[N], Pack<T> x) {
    Pack<T> sum = broadcast(T(terms[N - 1]));
    MIXSCOUT_UNROLL
    for (int i = N - 2; i >= 0; --i) sum = pmadd(sum, x, broadcast(T(terms[i])));
    return sum;
  }

  MIXSCOUT_INLINE static Pack<T> log_gamma(Pack<T> z) {
    Pack<T> product = z;
    MIXSCOUT_UNROLL
    for (int i = 1; i < kSteps; ++i) product *= z + T(i);
    const Pack<T> w = z + T(kSteps);
    const Pack<T> v = T(1) / w;
    return ((w - T(0.5)) * log_from_one<T>(w)) - w + T(0.9189385332046727) -
           log_from_one<T>(product) +
           (v * polynomial({1. / 12, -1. / 360, 1. / 1260, -1. / 1680, 1. / 1188}, v * v));
  }

  MIXSCOUT_INLINE static void add_derivatives(Pack<T> z, Pack<T> share, Pack<T>& digammas,
                                              Pack<T>& trigammas) {
    Pack<T> product = z, first = broadcast(T(1)), second = {};  // P and its derivatives.
    MIXSCOUT_UNROLL
    for (int i = 1; i < kSteps; ++i) {
      second = pmadd(second, z + T(i), first + first);
      first = pmadd(first, z + T(i), product);
      product *= z + T(i);
    }
    const Pack<T> w = z + T(kSteps);
    const Pack<T> v = T(1) / w;
    const Pack<T> square = v * v;
    const Pack<T> reciprocal = T(1) / product;
    const Pack<T> steps = first * reciprocal;
    digammas +=
        share *
        (log_from_one<T>(w) - (T(0.5) * v) - steps -
         (square * polynomial({1. / 12, -1. / 120, 1. / 252, -1. / 240, 1. / 132}, square)));
    trigammas +=
        share * ((v * polynomial({1., 1. / 6, -1. / 30, 1. / 42, -1. / 30, 5. / 66}, square)) +
                 (T(0.5) * square) + (steps * steps) - (second * reciprocal));
  }

  const BlockPlan<T>& plan_;
  T* counts_ = nullptr;  ///< One tile column for each column, with 0 in the gaps.
};

}  // namespace mixscout::kernels::MIXSCOUT_ISA
