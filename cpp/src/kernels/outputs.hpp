// Writes a tile's per-row results to the caller's arrays.
#pragma once

#include "kernels/assignment.hpp"

namespace mixscout::kernels::MIXSCOUT_ISA {

template <class T>
class OutputWriter {
 public:
  OutputWriter(Arena& arena, const Plan<T>& plan, const Outputs& outputs)
      : plan_(plan),
        out_(outputs),
        grouped_(arena.take<T>((plan.k + 1) * kPitch<T>)),
        by_row_(arena.take<T>(kTileRows<T> * round_up(at_least(plan.k + 1, plan.d), kLanes<T>))),
        buffer_(arena.take<T>(kTileRows<T>)) {}

  /// Needs the scores, before the assignment replaces them.
  void write_distances(const Tile<T>& tile, const T* scores) const {
    if (out_.distances == nullptr) return;
    for (int j = 0; j < plan_.k; ++j) {
      for (int row = 0; row < tile.padded_rows; row += kLanes<T>) {
        const Pack<T> cost = at_least(T(0) - load(scores + (j * kPitch<T>)+row), Pack<T>{});
        store(grouped_ + (j * kPitch<T>)+row, plan_.blocks[0].form == DensityForm::cityblock
                                                  ? cost
                                                  : Eigen::internal::psqrt(cost + cost));
      }
    }
    write_table(tile, grouped_, plan_.k, out_.distances);
  }

  /// Needs a block's values as they were loaded. For `places` see BlockPlan.
  void write_observed(const Tile<T>& tile, const int* places) const {
    if (out_.imputed == nullptr) return;
    if (places == nullptr) write_table(tile, tile.values, tile.d, out_.imputed);
    for (int column = 0; places != nullptr && column < tile.d; ++column) {
      for (int row = 0; row < tile.rows; ++row) {
        write_imputed(tile, row, places[column], tile.column(column)[row]);
      }
    }
  }

  void write_imputed(const Tile<T>& tile, int row, int place, double value) const {
    out_.imputed[((tile.begin + row) * plan_.d) + place] = value;
  }

  void write(const Tile<T>& tile, const RowState<T>& state, const T* shares,
             Size block_begin) const {
    const bool noise = plan_.background == Background::noise;
    const int n_groups = out_.groups != nullptr ? out_.n_groups : plan_.k;
    const T* by_group = out_.groups != nullptr ? sum_groups(tile, shares, noise) : shares;
    if (out_.probabilities != nullptr) {
      write_table(tile, by_group, n_groups + (noise ? 1 : 0), out_.probabilities);
    }
    if (out_.labels != nullptr) {
      const T* winner = out_.groups != nullptr || plan_.assignment == Assignment::drawn
                            ? best_groups(tile, by_group, n_groups + (noise ? 1 : 0))
                            : state.winner;
      std::int64_t* labels = out_.labels + tile.begin;
      for (int row = 0; row < tile.rows; ++row) {
        const int group = int(winner[row]);
        labels[row] = group == n_groups ? -1 : group;
      }
    }
    if (out_.log_densities != nullptr) write_log_densities(tile, state);
    if (out_.outliers != nullptr) write_outliers(tile, state);
    if (out_.typicality != nullptr) {
      double* typicality = out_.typicality + (tile.begin - block_begin);
      for (int row = 0; row < tile.rows; ++row) {
        typicality[row] = state.best[row] - state.background[row];
      }
    }
  }

 private:
  void write_table(const Tile<T>& tile, const T* columns, int n_columns, double* table) const {
    to_row_major(columns, n_columns, tile.padded_rows, by_row_);
    const Size stride = round_up(n_columns, kLanes<T>);
    double* to = table + (tile.begin * n_columns);
    // Whole vectors spill into the next row, which is written later; the last rows may not spill.
    constexpr int kWidth = kLanes<double>;
    const int spilling_rows = tile.rows - ((kWidth + n_columns - 1) / n_columns);
    for (int row = 0; row < tile.rows; ++row, to += n_columns) {
      const T* from = by_row_ + (row * stride);
      if (row < spilling_rows) {
        for (int j = 0; j < n_columns; j += kWidth) store(to + j, load_as<double>(from + j));
      } else {
        for (int j = 0; j < n_columns; ++j) to[j] = from[j];
      }
    }
  }

  /// The share of a stray component goes to the groups in proportion to theirs. Only if theirs are
  /// all too small to be represented does it go to the stray's own group.
  const T* sum_groups(const Tile<T>& tile, const T* shares, bool noise) const {
    const int n_classes = out_.n_groups + (noise ? 1 : 0);
    __builtin_memset(grouped_, 0, n_classes * kPitch<T> * sizeof(T));
    bool has_strays = false;
    for (int j = 0; j < plan_.k + (noise ? 1 : 0); ++j) {
      T* sum = grouped_ + ((j < plan_.k ? out_.groups[j] : out_.n_groups) * kPitch<T>);
      const bool is_stray = j < plan_.k && out_.strays != nullptr && out_.strays[j];
      const T scale = is_stray ? plan_.negligible / 1024 : 1;
      has_strays |= is_stray;
      for (int row = 0; row < tile.padded_rows; row += kLanes<T>) {
        add_to(sum + row, scale * load(shares + (j * kPitch<T>)+row));
      }
    }
    for (int row = 0; has_strays && row < tile.padded_rows; row += kLanes<T>) {
      Pack<T> total = {};
      for (int g = 0; g < n_classes; ++g) total += load(grouped_ + (g * kPitch<T>)+row);
      for (int g = 0; g < n_classes; ++g) {
        store(grouped_ + (g * kPitch<T>)+row, load(grouped_ + (g * kPitch<T>)+row) / total);
      }
    }
    return grouped_;
  }

  const T* best_groups(const Tile<T>& tile, const T* by_group, int n_groups) const {
    for (int row = 0; row < tile.padded_rows; row += kLanes<T>) {
      Pack<T> best = {};
      Pack<T> winner = {};
      for (int group = 0; group < n_groups; ++group) {
        const Pack<T> share = load(by_group + (group * kPitch<T>)+row);
        winner = share > best ? broadcast(T(group)) : winner;
        best = at_least(share, best);
      }
      store(buffer_ + row, winner);
    }
    return buffer_;
  }

  void write_log_densities(const Tile<T>& tile, const RowState<T>& state) const {
    for (int row = 0; row < tile.padded_rows; row += kLanes<T>) {
      store(buffer_ + row,
            load(state.best + row) - load(state.base + row) + plog(load(state.total + row)));
    }
    double* to = out_.log_densities + tile.begin;
    for (int row = 0; row < tile.rows; ++row) to[row] = buffer_[row];
  }

  void write_outliers(const Tile<T>& tile, const RowState<T>& state) const {
    bool* to = out_.outliers + tile.begin;
    const int n_rows = tile.rows;
    const T* best = state.best;
    const T* floor = state.background;
    const bool has_floor = plan_.background == Background::outliers;
    for (int row = 0; row < n_rows; ++row) to[row] = has_floor & (best[row] < floor[row]);
    if (out_.strays == nullptr && plan_.background != Background::noise) return;
    for (int row = 0; row < n_rows; ++row) {
      const int winner = int(state.winner[row]);
      to[row] = to[row] || winner == plan_.k || (out_.strays != nullptr && out_.strays[winner]);
    }
  }

  const Plan<T>& plan_;
  const Outputs& out_;
  T* grouped_;
  T* by_row_;
  T* buffer_;
};

}  // namespace mixscout::kernels::MIXSCOUT_ISA
