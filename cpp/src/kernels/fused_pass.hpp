// The fused pass: each tile is loaded, scored, assigned and summed while it is in cache.
#pragma once

#include "kernels/moments.hpp"
#include "kernels/outputs.hpp"

namespace mixscout::kernels::MIXSCOUT_ISA {

template <class T>
class FusedPass {
 public:
  static Size workspace_bytes(const Plan<T>& plan) {
    Arena arena(nullptr);
    const Outputs outputs{};
    const FusedPass measured(arena, plan, outputs);
    return arena.bytes();
  }

  static bool run(const Plan<T>& plan, const Rows& rows, Size begin, Size end,
                  const Outputs& outputs, double* sums, std::byte* workspace) {
    Arena arena(workspace);
    return FusedPass(arena, plan, outputs).run_block(rows, begin, end, sums);
  }

 private:
  FusedPass(Arena& arena, const Plan<T>& plan, const Outputs& outputs)
      : plan_(plan),
        // Probabilities are those of one row, whatever its weight.
        weighs_rows_(outputs.probabilities == nullptr && outputs.groups == nullptr &&
                     outputs.imputed == nullptr),
        tile_(arena, plan.d),
        state_(arena),
        scores_(arena.take<T>((plan.k + 1) * kPitch<T>)),
        densities_(arena, plan),
        assigner_(arena, plan, outputs.labels != nullptr || outputs.outliers != nullptr),
        moments_(arena, plan),
        writer_(arena, plan, outputs),
        missing_(arena, plan) {}

  bool run_block(const Rows& rows, Size begin, Size end, double* sums) {
    const bool sums_moments = plan_.order != MomentOrder::none;
    const bool labelled = rows.labels != nullptr && plan_.classes != nullptr;
    const bool by_winner = !labelled && moments_.suits_winners();
    moments_.reset();
    for (Size start = begin; start < end; start += kTileRows<T>) {
      load_tile(rows, plan_.slots, start, end, tile_);
      if (!accept_values()) return false;
      load_row_state(rows, labelled);
      writer_.write_observed(tile_);
      densities_.evaluate(rows, tile_, missing_, scores_);
      writer_.write_distances(tile_, scores_);
      T* noise = scores_ + (plan_.k * kPitch<T>);
      const bool has_noise = plan_.background == Background::noise;
      if (has_noise) __builtin_memcpy(noise, state_.background, kTileRows<T> * sizeof(T));
      if (labelled) assigner_.mask(tile_, state_, scores_);
      assigner_.assign(tile_, rows.first_row + start, state_, scores_, sums, !by_winner);
      writer_.write(tile_, state_, missing_, scores_, begin);
      if (by_winner) moments_.add_to_winners(rows, tile_, state_, sums);
      if (by_winner || !sums_moments) continue;
      moments_.add(rows, tile_, missing_, labelled ? state_.labels : nullptr, scores_, sums);
      if (has_noise) MomentSums<T>::add_mass(tile_, nullptr, noise, sums + kBackgroundMass);
    }
    if (sums_moments) moments_.flush(sums);
    return true;
  }

  bool accept_values() {
    missing_.clear();
    if (is_within(plan_.domain, tile_)) return true;
    if (plan_.missing.means == nullptr) return false;
    missing_.find(tile_);
    missing_.condition(tile_);
    return is_within(plan_.domain, tile_);
  }

  void load_row_state(const Rows& rows, bool labelled) {
    const int n_rows = tile_.rows;
    const bool weighted = rows.weights != nullptr && weighs_rows_;
    for (int row = 0; row < kTileRows<T>; row += kLanes<T>) {
      store(state_.weights + row, broadcast(T(plan_.weight_scale)));
      store(state_.background + row, broadcast(plan_.background_log_density));
      store(state_.base + row, Pack<T>{});
    }
    bool unit_weights = n_rows == tile_.padded_rows && plan_.weight_scale == 1;
    for (int row = 0; weighted && row < n_rows; ++row) {
      state_.weights[row] = T(rows.weights[tile_.begin + row] * plan_.weight_scale);
      unit_weights &= state_.weights[row] == 1;
    }
    for (int row = n_rows; row < tile_.padded_rows; ++row) state_.weights[row] = 0;
    state_.unit_weights = unit_weights;
    for (int row = 0; labelled && row < tile_.padded_rows; ++row) {
      state_.labels[row] = row < n_rows ? T(rows.labels[tile_.begin + row]) : T(-1);
    }
    if (plan_.log_widths != nullptr) {
      missing_.for_each_cell([&](int row, int column, const T* /*fills*/) {
        state_.background[row] += plan_.log_widths[column];
      });
    }
    if (plan_.log_factorials != nullptr) {
      sum_log_factorials(plan_, tile_, state_.base);
      for (int row = 0; row < tile_.padded_rows; ++row) state_.background[row] += state_.base[row];
    }
  }

  const Plan<T>& plan_;
  bool weighs_rows_;
  Tile<T> tile_;
  RowState<T> state_;
  T* scores_;
  Densities<T> densities_;
  Assigner<T> assigner_;
  MomentSums<T> moments_;
  OutputWriter<T> writer_;
  MissingCells<T> missing_;
};

}  // namespace mixscout::kernels::MIXSCOUT_ISA
