// The part of a pass that belongs to one block of columns: its values, its term of each log
// density, and its moments.
#pragma once

#include "kernels/levels.hpp"
#include "kernels/outputs.hpp"
#include "kernels/overdispersion.hpp"

namespace mixscout::kernels::MIXSCOUT_ISA {

template <class T>
class BlockPass {
 public:
  BlockPass(Arena& arena, const BlockPlan<T>& plan)
      : plan_(plan),
        has_levels_(plan.levels.first != nullptr),
        tile_(arena, plan.d),
        densities_(arena, plan),
        moments_(arena, plan),
        low_rank_(arena, plan),
        tails_(arena, plan),
        overdispersion_(arena, plan),
        levels_(arena, plan),
        missing_(arena, plan) {}

  [[nodiscard]] const Tile<T>& tile() const { return tile_; }

  void reset() { has_levels_ ? levels_.reset() : moments_.reset(); }

  /// Loads the tile that begins at `start`. Returns false at a value that the plan does not accept.
  bool load(const Rows& rows, Size start, Size end, const OutputWriter<T>& writer) {
    load_tile(rows, plan_.slots, start, end, tile_);
    if (!(has_levels_ ? levels_.find(tile_) : accept_numbers())) return false;
    if (tails_.any()) tails_.count_observed(missing_);
    if (overdispersion_.any()) overdispersion_.keep(tile_);
    writer.write_observed(tile_, plan_.places);
    return true;
  }

  /// Adds the terms that all components share. `log_widths` may be null.
  void add_row_terms(const T* log_widths, const RowState<T>& state) const {
    if (log_widths != nullptr) {
      const auto widen = [&](int row, int column, const T* /*fills*/ = nullptr) {
        state.background[row] += log_widths[place(column)];
      };
      has_levels_ ? levels_.for_each_gap(tile_, widen) : missing_.for_each_cell(widen);
    }
    if (plan_.log_factorials != nullptr) add_log_factorials(plan_, tile_, state.base);
  }

  void evaluate(const Rows& rows, T* scores) {
    if (plan_.form == DensityForm::lookup) {
      levels_.evaluate(rows, tile_, scores);
    } else {
      densities_.evaluate(rows, tile_, missing_, low_rank_, tails_, scores);
      if (plan_.shapes != nullptr) overdispersion_.add_scores(tile_, scores);
    }
  }

  [[nodiscard]] bool can_find_best() const { return densities_.can_find_best(); }

  void find_best(const Rows& rows, T* best) { densities_.find_best(rows, tile_, best); }

  /// Gives each gap its conditional mean, or its most probable level.
  void impute(const T* shares, const OutputWriter<T>& writer) const {
    if (has_levels_) {
      levels_.for_each_gap(tile_, [&](int row, int column) {
        writer.write_imputed(tile_, row, place(column), levels_.likeliest(column, shares + row));
      });
    }
    missing_.for_each_cell([&](int row, int column, const T* fills) {
      double mean = 0;
      for (int j = 0; j < plan_.k; ++j) mean += shares[(j * kPitch<T>)+row] * fills[j];
      writer.write_imputed(tile_, row, place(column), mean);
    });
  }

  /// `labels` is null for unlabelled data.
  void add(const Rows& rows, const T* labels, const T* shares, double* sums) {
    if (has_levels_) {
      levels_.add(tile_, labels, shares, sums);
    } else {
      moments_.add(rows, tile_, missing_, low_rank_, tails_, labels, shares, sums);
      if (overdispersion_.any()) overdispersion_.add(tile_, missing_, shares, sums);
    }
  }

  [[nodiscard]] bool has_counts() const { return plan_.log_factorials != nullptr; }

  [[nodiscard]] bool suits_winners() const {
    return !has_levels_ && !overdispersion_.any() && !low_rank_.sketches() &&
           moments_.suits_winners();
  }

  void add_to_winners(const Rows& rows, const RowState<T>& state, double* sums) {
    moments_.add_to_winners(rows, tile_, state, sums);
  }

  void flush(double* sums) const { has_levels_ ? levels_.flush(sums) : moments_.flush(sums); }

 private:
  [[nodiscard]] int place(int column) const {
    return plan_.places != nullptr ? plan_.places[column] : column;
  }

  bool accept_numbers() {
    missing_.clear();
    if (is_within(plan_.valid, tile_)) return true;
    if (plan_.missing.means == nullptr) return false;
    missing_.find(tile_);
    missing_.condition(tile_);
    return is_within(plan_.valid, tile_);
  }

  const BlockPlan<T>& plan_;
  bool has_levels_;
  Tile<T> tile_;
  Densities<T> densities_;
  MomentSums<T> moments_;
  LowRankTerms low_rank_;
  HeavyTails<T> tails_;
  Overdispersion<T> overdispersion_;
  Levels<T> levels_;
  MissingCells<T> missing_;
};

}  // namespace mixscout::kernels::MIXSCOUT_ISA
