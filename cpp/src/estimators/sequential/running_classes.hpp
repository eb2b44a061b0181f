// Normal classes with one covariance, updated a row at a time.
#pragma once

#include "kernels/interface.hpp"
#include "mixscout/types.hpp"

namespace mixscout::sequential {

/// It works on rows that are whitened so that the pooled scatter starts as the identity, which
/// keeps the updates of its inverse accurate whatever the columns' units.
class RunningClasses {
 public:
  struct Nearest {
    Index index;
    /// Mahalanobis, under the pooled covariance, and shrunk for the doubt about the class's mean.
    double distance;
  };

  RunningClasses(const Matrix& means, Vector sizes, double freedom);

  [[nodiscard]] Nearest nearest(const double* row);
  /// Adds the row to class j. The inverse follows by Bartlett's formula.
  void accept(const double* row, Index j);
  /// Starts a class with this one row.
  void found(const double* row);
  /// Computes the inverse afresh, so that rounding errors cannot pile up.
  void refresh();

  [[nodiscard]] Index count() const { return sizes_.size(); }
  [[nodiscard]] double freedom() const { return freedom_; }
  [[nodiscard]] const Vector& sizes() const { return sizes_; }
  [[nodiscard]] Matrix means() const { return means_.transpose(); }
  [[nodiscard]] const Matrix& scatter() const { return scatter_; }
  [[nodiscard]] const Matrix& inverse() const { return inverse_; }

 private:
  void combine_rows(const Matrix& matrix, const double* x, double* result) const;

  const kernels::Table* kernels_ = &kernels::active();
  Matrix means_;  ///< d x k, so that loops run along the classes.
  Vector sizes_;
  Vector shares_;  ///< n / (n + 1) for each size n.
  double freedom_;
  Matrix scatter_, inverse_;
  Matrix pulled_means_;  ///< The inverse times each mean, which makes a distance cost d, not d * d.
  Vector gap_, pulled_, per_class_;  ///< Scratch.
};

}  // namespace mixscout::sequential
