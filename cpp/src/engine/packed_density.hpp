// A pass's parameters laid out as the kernels read them, and its sums read back.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "engine/pass_spec.hpp"
#include "kernels/interface.hpp"

namespace mixscout {

/// It points into the spec, which must outlive it.
template <class T>
class PackedDensity {
 public:
  PackedDensity(const PassSpec& spec, Index n_data_columns, bool handles_missing);
  PackedDensity(const PackedDensity&) = delete;
  PackedDensity& operator=(const PackedDensity&) = delete;

  [[nodiscard]] const kernels::Plan<T>& plan() const { return plan_; }
  /// The number of raw sums that a pass yields.
  [[nodiscard]] Index n_sums() const { return n_sums_; }

 private:
  using BlockPlan = kernels::BlockPlan<T>;

  const T* borrow(const double* values, Index size);
  const T* copy(const double* values, Index size);
  const T* copy_with_lanes(Matrix& table);
  void add_columns(const BlockDensity& block, Index n_data_columns, BlockPlan& plan);
  void add_numbers(const BlockDensity& block, const Matrix& centres, BlockPlan& plan);
  void add_missing_tables(const BlockDensity& block, const Matrix& centres, const Matrix& factors,
                          BlockPlan& plan);
  void add_tails(const BlockDensity& block, BlockPlan& plan);
  void add_low_rank(BlockPlan& plan);
  void add_probes(BlockPlan& plan);
  /// Matrices of one shape, one after the other, with their rows padded_rank() apart.
  const double* pad_rows(Index count, const std::function<Matrix(Index)>& matrix_of);
  void add_levels(const BlockDensity& block, BlockPlan& plan);

  const Density& density_;
  bool handles_missing_;
  Index stride_;  ///< k, rounded up to whole vectors.
  Index n_sums_ = kernels::kTotals;
  kernels::Plan<T> plan_{};
  std::array<BlockPlan, kernels::kMostBlocks> blocks_{};
  std::vector<std::vector<T>> arrays_;
  std::vector<std::vector<double>> tables_;
  std::vector<std::vector<int>> indices_;
  std::vector<kernels::TailConstants> tail_constants_;
  std::vector<std::uint8_t> removed_;
};

/// The statistics that a pass's raw sums stand for.
template <class T>
Statistics statistics_from(const Vector& sums, const kernels::Plan<T>& plan);

/// log x!, without the data race of std::lgamma.
double log_factorial(double x);

/// The log of the peak of a t law in so many columns, over that of a normal law of the same scale.
double log_peak_ratio(double degrees_of_freedom, Index n_columns);

}  // namespace mixscout
