// Step 1 of the book: the estimates from the labelled rows, and the rows to visit.
#pragma once

#include <vector>

#include "data/prepared.hpp"
#include "estimators/sequential/running_classes.hpp"

namespace mixscout::sequential {

/// The rows to visit, read in place. A row's columns x are origin + root * z, and z is handed out.
class WhitenedRows {
 public:
  /// The samples' arrays must outlive this.
  WhitenedRows(const Samples& samples, std::vector<Index> sources, std::vector<Index> columns,
               Vector origin, Matrix root);

  [[nodiscard]] Index count() const { return std::ssize(sources_); }
  [[nodiscard]] Index width() const { return origin_.size(); }
  [[nodiscard]] const std::vector<Index>& sources() const { return sources_; }
  [[nodiscard]] const Matrix& root() const { return root_; }

  /// Writes x - origin to `centred`, and z to `whitened`.
  void read(Index row, double* centred, double* whitened) const {
    for (Index a = 0; a < width(); ++a)
      centred[a] = samples_(sources_[row], columns_[a]) - origin_[a];
    kernels_->combine_rows(whitener_.data(), width(), width(), centred, whitened);
  }

  void prefetch(Index row) const {
    const Index size = samples_.is_float32 ? sizeof(float) : sizeof(double);
    const auto* start = static_cast<const std::byte*>(samples_.values) +
                        (size * sources_[row] * samples_.row_stride);
    __builtin_prefetch(start);
    __builtin_prefetch(start + (size * columns_.back() * samples_.column_stride));
  }

  [[nodiscard]] Matrix whiten(const Matrix& points) const {
    return (points.rowwise() - origin_.transpose()) * whitener_;
  }
  [[nodiscard]] Matrix restore(const Matrix& points) const {
    return (points * root_.transpose()).rowwise() + origin_.transpose();
  }

 private:
  const kernels::Table* kernels_ = &kernels::active();
  Samples samples_;
  std::vector<Index> sources_, columns_;
  Vector origin_;
  Matrix root_, whitener_;
};

struct Outset {
  WhitenedRows rows;  ///< The unlabelled rows that lack no value.
  RunningClasses classes;

  [[nodiscard]] Matrix means() const { return rows.restore(classes.means()); }
};

/// Pseudo-rows of the total covariance stand in where the labelled rows give no invertible scatter.
Outset books_outset(const Samples& samples, const Prepared& prepared, Runtime& runtime);

/// For a table of the informative columns, which must outlive the result. Rounding errors are
/// allowed for, and pseudo-rows with the `local` variances make up d + 2 degrees of freedom.
Outset consolidating_outset(const Table& table, Index n_classes, const Profile& profile,
                            const Vector& local, Runtime& runtime);

}  // namespace mixscout::sequential
