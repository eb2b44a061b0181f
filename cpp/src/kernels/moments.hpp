// Sums each component's moments over the tiles of a block, by whichever way is cheaper.
#pragma once

#include "kernels/assignment.hpp"
#include "kernels/dense_moments.hpp"
#include "kernels/low_rank.hpp"
#include "kernels/sparse_moments.hpp"

namespace mixscout::kernels::MIXSCOUT_ISA {

/// Adds the shares to a record's masses, and returns their sum. `labels` may be null.
template <class T>
T add_mass(const Tile<T>& tile, const T* labels, const T* shares, double* record) {
  Pack<T> mass = {};
  Pack<T> labelled = {};
  for (int row = 0; row < tile.padded_rows; row += kLanes<T>) {
    mass += load(shares + row);
    if (labels != nullptr) labelled += load(labels + row) >= T(0) ? load(shares + row) : Pack<T>{};
  }
  const T total = predux(mass);
  record[kMass] += total;
  if (labels != nullptr) record[kLabelledMass] += predux(labelled);
  return total;
}

template <class T>
class MomentSums {
 public:
  MomentSums(Arena& arena, const BlockPlan<T>& plan)
      : plan_(plan),
        dense_(arena, plan),
        sparse_(arena, plan),
        record_(record_size(plan.order, plan.d)),
        width_(round_up(plan.d, kLanes<T>)),
        lanes_(round_up(plan.k, kLanes<T>)),
        n_conditional_(plan.missing.means != nullptr && plan.order > MomentOrder::means
                           ? record_ - kFirstMoments - plan.d
                           : 0),
        ways_used_(arena.take<std::uint8_t>(plan.k)),
        by_row_(arena.take<T>(kTileRows<T> * width_)),
        shares_by_row_(arena.take<T>(n_conditional_ > 0 ? kTileRows<T> * lanes_ : 0)),
        conditional_(arena.take<T>(n_conditional_ * lanes_)) {}

  void reset() {
    __builtin_memset(ways_used_, 0, plan_.k);
    __builtin_memset(conditional_, 0, n_conditional_ * lanes_ * sizeof(T));
  }

  /// `labels` is null for unlabelled data.
  void add(const Rows& rows, const Tile<T>& tile, MissingCells<T>& missing, LowRankTerms& low_rank,
           HeavyTails<T>& tails, const T* labels, const T* shares, double* sums) {
    const T* by_row = nullptr;
    Size stride = 0;
    for (int j = 0; j < plan_.k; ++j) {
      const T* own = shares + (j * kPitch<T>);
      const RowSet<T> members(tile.padded_rows, [&](int row) {
        return differing_lanes<T>(load(own + row), Pack<T>{});
      });
      const int count = members.size();
      if (count == 0) continue;
      double* record = record_of(j, sums);
      const double mass = add_mass(tile, labels, own, record);
      if (tails.any()) own = tails.weigh(tile, missing, j, own, mass, record + record_);
      if (!low_rank.sketches() && dense_.is_available() &&
          dense_.cost(tile.padded_rows) < sparse_.cost(count)) {
        if (first_use(j, kDense)) dense_.reset(j);
        missing.fill(j, tile.values, 1, kPitch<T>);
        dense_.add(tile, j, own);
      } else {
        if (first_use(j, kSparse)) sparse_.reset(j);
        if (by_row == nullptr) by_row = row_major(rows, tile, missing.any(), stride);
        missing.fill(j, by_row_, width_, 1);
        sparse_.add(by_row, stride, members, j, own);
        if constexpr (std::is_same_v<T, double>) {
          if (!low_rank.sketches()) continue;
          low_rank.add_sketch(plan_, {by_row, stride, 1}, members, missing, j, own,
                              shares + (j * kPitch<T>), record);
        }
      }
    }
    if (missing.any() && n_conditional_ > 0) {
      to_row_major(shares, plan_.k, tile.padded_rows, shares_by_row_);
      missing.add_covariances(shares_by_row_, plan_.order == MomentOrder::diagonal, conditional_);
    }
  }

  /// Whether add_to_winners() can do the work of add() for hard assignments, and is the quicker.
  [[nodiscard]] bool suits_winners() const {
    return (plan_.order == MomentOrder::means || plan_.order == MomentOrder::diagonal) &&
           plan_.missing.means == nullptr && plan_.tails.degrees_of_freedom == nullptr &&
           (plan_.k >= 5 || plan_.d <= 4);
  }

  /// For unlabelled rows. It needs no shares.
  void add_to_winners(const Rows& rows, const Tile<T>& tile, const RowState<T>& state,
                      double* sums) {
    // Adding a row to its winner waits on memory; for few terms, whole columns are quicker.
    const bool by_column = plan_.d <= DenseMoments<T>::kMostWinnerColumns &&
                           plan_.k * (record_ - kFirstMoments) <= 8 * kLanes<T>;
    for (int j = 0; j < plan_.k; ++j) {
      if (by_column && first_use(j, kDense)) dense_.reset(j);
      if (!by_column && first_use(j, kSparse)) sparse_.reset(j);
      if (by_column)
        record_of(j, sums)[kMass] += dense_.add_winners(tile, j, state.winner, state.weights);
    }
    if (by_column) return;
    Size stride = 0;
    const T* by_row = row_major(rows, tile, false, stride);
    sparse_.add_to_winners(by_row, stride, tile.rows, state.winner, state.weights,
                           record_of(0, sums) + kMass);
  }

  void flush(double* sums) const {
    for (int j = 0; j < plan_.k; ++j) {
      double* moments = record_of(j, sums) + kFirstMoments;
      if ((ways_used_[j] & kDense) != 0) dense_.flush(j, moments);
      if ((ways_used_[j] & kSparse) != 0) sparse_.flush(j, moments);
      for (Size term = 0; term < n_conditional_; ++term) {
        moments[plan_.d + term] += conditional_[(term * lanes_) + j];
      }
    }
  }

 private:
  static constexpr std::uint8_t kDense = 1, kSparse = 2;

  [[nodiscard]] double* record_of(int component, double* sums) const {
    return sums + plan_.first_record + (component * plan_.record_stride);
  }

  bool first_use(int component, std::uint8_t way) {
    const bool first = (ways_used_[component] & way) == 0;
    ways_used_[component] |= way;
    return first;
  }

  /// The tile's rows: in the caller's own array if that will do, otherwise transposed back.
  const T* row_major(const Rows& rows, const Tile<T>& tile, bool has_missing, Size& stride) const {
    if (!has_missing && plan_.slots == nullptr && rows.is_float32 == std::is_same_v<T, float> &&
        can_overread<T>(rows, tile.begin + tile.rows)) {
      stride = rows.row_stride;
      return static_cast<const T*>(rows.values) + (tile.begin * stride);
    }
    to_row_major(tile.values, plan_.d, tile.padded_rows, by_row_);
    stride = width_;
    return by_row_;
  }

  const BlockPlan<T>& plan_;
  DenseMoments<T> dense_;
  SparseMoments<T> sparse_;
  Size record_, width_, lanes_, n_conditional_;
  std::uint8_t* ways_used_;
  T* by_row_;
  T* shares_by_row_;
  T* conditional_;
};

}  // namespace mixscout::kernels::MIXSCOUT_ISA
