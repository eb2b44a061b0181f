// Rows of data: a view of the caller's memory, and a small owned selection.
#pragma once

#include <concepts>
#include <span>

#include "mixscout/types.hpp"

namespace mixscout {

/// A read-only view of rows in any layout. It copies nothing, so its arrays must outlive it.
/// NaN marks a missing value. One chunk of a larger table is a Samples too.
struct Samples {
  Samples() = default;

  /// Views any float or double Eigen matrix, map or block.
  template <class Derived>
    requires(std::same_as<typename Derived::Scalar, double> ||
             std::same_as<typename Derived::Scalar, float>) &&
                ((Derived::Flags & Eigen::DirectAccessBit) != 0)
  Samples(const Eigen::DenseBase<Derived>& x)
      : values(x.derived().data()),
        is_float32(std::same_as<typename Derived::Scalar, float>),
        rows(x.rows()),
        columns(x.cols()),
        row_stride(x.derived().rowStride()),
        column_stride(x.derived().colStride()) {}

  [[nodiscard]] double operator()(Index row, Index column) const {
    const Index at = (row * row_stride) + (column * column_stride);
    return is_float32 ? static_cast<const float*>(values)[at]
                      : static_cast<const double*>(values)[at];
  }

  [[nodiscard]] double weight(Index row) const { return weights.empty() ? 1.0 : weights[row]; }

  const void* values = nullptr;
  bool is_float32 = false;
  Index rows = 0;
  Index columns = 0;
  Index row_stride = 0;  ///< In elements, not bytes.
  Index column_stride = 0;
  Index first_row = 0;  ///< The index of row 0 in the whole table.

  // Each of these is empty or has one entry per row.
  std::span<const double> weights;             ///< Frequencies.
  std::span<const std::int64_t> labels;        ///< Known classes 0, 1, ... or kNoLabel.
  std::span<const std::int64_t> start_labels;  ///< For Seeding::given; kNoLabel means 1/k each.
  /// For Seeding::given: k entries per row, row after row.
  std::span<const double> start_responsibilities;
};

/// Copies of the `capacity` rows with the lowest priority among all that were offered.
/// The selections of two chunks merge into the selection of their union.
struct MIXSCOUT_EXPORT RowSelection {
  Index capacity = 0;
  Matrix values;
  Vector weights;
  Labels labels;      ///< kNoLabel throughout for unlabelled data.
  Vector priorities;  ///< Ascending.

  RowSelection& operator+=(const RowSelection& other);
};

}  // namespace mixscout
