// The fused pass: each tile is loaded, scored, assigned and summed while it is in cache.
#pragma once

#include <new>

#include "kernels/block_pass.hpp"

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
    return FusedPass(arena, plan, outputs).run_rows(rows, begin, end, sums);
  }

 private:
  FusedPass(Arena& arena, const Plan<T>& plan, const Outputs& outputs)
      : plan_(plan),
        imputes_(outputs.imputed != nullptr),
        // Probabilities are those of one row, whatever its weight.
        weighs_rows_(outputs.probabilities == nullptr && outputs.groups == nullptr &&
                     outputs.imputed == nullptr),
        writes_each_component_(!weighs_rows_ || outputs.distances != nullptr),
        state_(arena),
        scores_(arena.take<T>((plan.k + 1) * kPitch<T>)),
        block_scores_(arena.take<T>(plan.n_blocks > 1 ? plan.k * kPitch<T> : 0)),
        assigner_(arena, plan, outputs.labels != nullptr || outputs.outliers != nullptr),
        writer_(arena, plan, outputs),
        blocks_(arena.take<BlockPass<T>>(plan.n_blocks)) {
    for (int b = 0; b < plan.n_blocks; ++b) {
      if (blocks_ != nullptr) {
        new (blocks_ + b) BlockPass<T>(arena, plan.blocks[b]);
      } else {
        const BlockPass<T> measured(arena, plan.blocks[b]);
      }
    }
  }

  template <class Body>
  MIXSCOUT_INLINE void for_each_column_block(Body&& body) const {
    for (int b = 0; b < plan_.n_blocks; ++b) body(blocks_[b]);
  }

  bool run_rows(const Rows& rows, Size begin, Size end, double* sums) {
    const bool sums_moments = plan_.order != MomentOrder::none;
    const bool labelled = rows.labels != nullptr && plan_.classes != nullptr;
    const bool has_noise = plan_.background == Background::noise;
    const bool is_plain = !labelled && !has_noise && plan_.n_blocks == 1;
    const bool by_winner =
        (plan_.assignment == Assignment::nearest || plan_.assignment == Assignment::hard) &&
        is_plain && sums_moments && blocks_->suits_winners();
    const bool by_best = plan_.assignment == Assignment::nearest && is_plain &&
                         (by_winner || !sums_moments) && !writes_each_component_ &&
                         blocks_->can_find_best();
    // The tiles of all blocks hold the same rows.
    const Tile<T>& tile = blocks_->tile();
    T* noise = scores_ + (plan_.k * kPitch<T>);
    for_each_column_block([](BlockPass<T>& block) { block.reset(); });
    // With so little arithmetic for each value, a tile of many columns must not leave the first
    // cache.
    const Size step = by_best && plan_.d > 24 ? kStripRows<T> : kTileRows<T>;
    for (Size start = begin; start < end; start += step) {
      for (int b = 0; b < plan_.n_blocks; ++b) {
        if (!blocks_[b].load(rows, start, at_most(end, start + step), writer_)) return false;
      }
      load_row_state(rows, tile, labelled);
      by_best ? blocks_->find_best(rows, state_.best) : evaluate(rows, tile);
      writer_.write_distances(tile, scores_);
      if (has_noise) __builtin_memcpy(noise, state_.background, tile.padded_rows * sizeof(T));
      if (labelled) assigner_.mask(tile, state_, scores_);
      assigner_.assign(tile, rows.first_row + start, state_, by_best ? nullptr : scores_, sums,
                       !by_winner && !by_best);
      writer_.write(tile, state_, scores_, begin);
      if (imputes_) {
        for_each_column_block([&](BlockPass<T>& block) { block.impute(scores_, writer_); });
      }
      if (by_winner) blocks_->add_to_winners(rows, state_, sums);
      if (by_winner || !sums_moments) continue;
      for_each_column_block([&](BlockPass<T>& block) {
        block.add(rows, labelled ? state_.labels : nullptr, scores_, sums);
      });
      if (has_noise) add_mass<T>(tile, nullptr, noise, sums + kBackgroundMass);
    }
    if (sums_moments) for_each_column_block([&](BlockPass<T>& block) { block.flush(sums); });
    return true;
  }

  void evaluate(const Rows& rows, const Tile<T>& tile) {
    blocks_->evaluate(rows, scores_);
    // Starting responsibilities belong to the whole row.
    if (plan_.blocks->form == DensityForm::given) return;
    for (int b = 1; b < plan_.n_blocks; ++b) {
      blocks_[b].evaluate(rows, block_scores_);
      for (int j = 0; j < plan_.k; ++j) {
        for (Size at = j * kPitch<T>; at < (j * kPitch<T>)+tile.padded_rows; at += kLanes<T>) {
          store(scores_ + at, pmax(load(scores_ + at) + load(block_scores_ + at),
                                   broadcast(kLeastLogDensity<T>)));
        }
      }
    }
  }

  void load_row_state(const Rows& rows, const Tile<T>& tile, bool labelled) {
    const int n_rows = tile.rows;
    const bool weighted = rows.weights != nullptr && weighs_rows_;
    for (int row = 0; row < tile.padded_rows; row += kLanes<T>) {
      store(state_.weights + row, broadcast(T(plan_.weight_scale)));
      store(state_.background + row, broadcast(plan_.background_log_density));
      store(state_.base + row, Pack<T>{});
    }
    bool unit_weights = n_rows == tile.padded_rows && plan_.weight_scale == 1;
    for (int row = 0; weighted && row < n_rows; ++row) {
      state_.weights[row] = T(rows.weights[tile.begin + row] * plan_.weight_scale);
      unit_weights &= state_.weights[row] == 1;
    }
    for (int row = n_rows; row < tile.padded_rows; ++row) state_.weights[row] = 0;
    state_.unit_weights = unit_weights;
    for (int row = 0; labelled && row < tile.padded_rows; ++row) {
      state_.labels[row] = row < n_rows ? T(rows.labels[tile.begin + row]) : T(-1);
    }
    bool has_base = false;
    for_each_column_block([&](const BlockPass<T>& block) {
      block.add_row_terms(plan_.log_widths, state_);
      has_base |= block.has_counts();
    });
    for (int row = 0; has_base && row < tile.padded_rows; row += kLanes<T>) {
      add_to(state_.background + row, load(state_.base + row));
    }
  }

  const Plan<T>& plan_;
  bool imputes_;
  bool weighs_rows_;
  bool writes_each_component_;
  RowState<T> state_;
  T* scores_;
  T* block_scores_;
  Assigner<T> assigner_;
  OutputWriter<T> writer_;
  BlockPass<T>* blocks_;
};

}  // namespace mixscout::kernels::MIXSCOUT_ISA
