// The radial step, which gives a quadratic form the tails of a t law. For a row with p observed
// cells at squared distance q from a component with v degrees of freedom, let
//
//   L = log(1 + q / v)  and  u = (v + p) / (v + q).
//
// The log density is a constant less (v + p) L / 2, and the row enters the mean and the scatter
// with the extra weight u. The first two derivatives of the log density by v are constants plus (1
// - u - L) / 2 and (1 - u)^2 / (2 (v + p)). A filled row has the distance of its observed cells.
#pragma once

#include "kernels/missing.hpp"

namespace mixscout::kernels::MIXSCOUT_ISA {

template <class T>
class HeavyTails {
 public:
  HeavyTails(Arena& arena, const BlockPlan<T>& plan) : tables_(plan.tails), d_(plan.d) {
    if (!any()) return;
    observed_ = arena.take<T>(kTileRows<T>);
    weighted_ = arena.take<T>(kTileRows<T>);
    ratios_ = arena.take<T>(plan.k * kPitch<T>);
    logs_ = arena.take<T>(plan.k * kPitch<T>);
  }

  [[nodiscard]] bool any() const { return tables_.degrees_of_freedom != nullptr; }

  void count_observed(const MissingCells<T>& missing) {
    for (int row = 0; row < kTileRows<T>; row += kLanes<T>) {
      store(observed_ + row, broadcast(T(d_)));
    }
    missing.for_each_row([&](int row, int count) { observed_[row] = T(d_ - count); });
  }

  /// Turns a component's scores, which are -q / 2, into log densities.
  [[gnu::noinline]] void apply(const Tile<T>& tile, const MissingCells<T>& missing, int component,
                               T* scores) {
    const T freedom = tables_.degrees_of_freedom[component];
    const TailConstants* constants = constants_of(component);
    const Pack<T> peak = broadcast(T(constants->log_density));
    const Pack<T> scale = broadcast(-2 / freedom);
    const Pack<T> least_power = broadcast(-freedom / 2);
    const T* observed = observed_;
    T* ratios = ratios_ + (component * kPitch<T>);
    T* logs = logs_ + (component * kPitch<T>);
    const int n_rows = tile.padded_rows;
    for (int strip = 0; strip < n_rows; strip += kStripRows<T>) {
      Pack<T> values[kStripPacks];
      MIXSCOUT_UNROLL
      for (int v = 0, row = strip; v < kStripPacks; ++v, row += kLanes<T>) {
        values[v] = pmadd(load(scores + row), scale, broadcast(T(1)));
        store(ratios + row, values[v]);
      }
      logs_from_one<T>(values);
      MIXSCOUT_UNROLL
      for (int v = 0, row = strip; v < kStripPacks; ++v, row += kLanes<T>) {
        const Pack<T> power = pmadd(load(observed + row), broadcast(T(-0.5)), least_power);
        store(logs + row, values[v]);
        store(scores + row, pmadd(power, values[v], peak));
      }
    }
    missing.for_each_row([&](int row, int count) {
      scores[row] += T(constants[count].log_density - constants->log_density);
    });
  }

  /// Returns a component's shares times u, and adds to its TailFields. `mass` is the shares' sum.
  [[gnu::noinline]] const T* weigh(const Tile<T>& tile, const MissingCells<T>& missing,
                                   int component, const T* shares, double mass, double* fields) {
    const T v = tables_.degrees_of_freedom[component];
    const T* ratios = ratios_ + (component * kPitch<T>);
    const T* logs = logs_ + (component * kPitch<T>);
    const T* observed = observed_;
    T* weighted = weighted_;
    const bool has_gaps = missing.any();
    Pack<T> mean_weight = {}, slope = {}, curvature = {};
    const int n_rows = tile.padded_rows;
    for (int row = 0; row < n_rows; row += kLanes<T>) {
      const Pack<T> share = load(shares + row);
      const Pack<T> freedom = load(observed + row) + v;
      const Pack<T> u = freedom / (load(ratios + row) * v);
      const Pack<T> lack = T(1) - u;
      store(weighted + row, share * u);
      mean_weight += share * u;
      slope = pmadd(share, lack - load(logs + row), slope);
      curvature = pmadd(share * lack, has_gaps ? lack * (v + T(d_)) / freedom : lack, curvature);
    }
    const TailConstants* constants = constants_of(component);
    fields[kMeanWeight] += predux(mean_weight);
    fields[kTailSlope] += (0.5 * predux(slope)) + (mass * constants->slope);
    fields[kTailCurvature] += (0.5 * predux(curvature) / (v + d_)) + (mass * constants->curvature);
    missing.for_each_row([&](int row, int count) {
      fields[kTailSlope] += shares[row] * (constants[count].slope - constants->slope);
      fields[kTailCurvature] += shares[row] * (constants[count].curvature - constants->curvature);
    });
    return weighted;
  }

 private:
  [[nodiscard]] const TailConstants* constants_of(int component) const {
    return tables_.constants + (Size{component} * tables_.stride);
  }

  TailTables<T> tables_;
  int d_;
  T* observed_ = nullptr;  ///< p.
  T* weighted_ = nullptr;
  T* ratios_ = nullptr;  ///< 1 + q / v: one tile column for each component.
  T* logs_ = nullptr;
};

}  // namespace mixscout::kernels::MIXSCOUT_ISA
