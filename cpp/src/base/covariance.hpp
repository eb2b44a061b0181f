// Algebra on covariances and their factors, in whichever form they are stored. Models and moments
// hold them as plain matrices, and only this file knows how a form is laid out:
//
//   diagonal  d x 1, the variances
//   full      d x d
//   low rank  any other shape: see low_rank.hpp. What needs a Factor of it costs d x d.
#pragma once

#include <vector>

#include "mixscout/covariance_model.hpp"

namespace mixscout {

/// A view of a stored covariance, scatter or precision, which must outlive it. A Matrix that it
/// returns is stored in the same way.
class Covariance {
 public:
  enum class Form : std::uint8_t { diagonal, full, low_rank };

  explicit Covariance(const Matrix& stored) : stored_(stored) {}

  static Matrix zero(Form form, Index d) { return Matrix::Zero(d, form == Form::diagonal ? 1 : d); }

  /// With one column the forms agree, and it counts as diagonal.
  [[nodiscard]] Form form() const {
    if (stored_.cols() == 1) return Form::diagonal;
    return stored_.cols() == stored_.rows() ? Form::full : Form::low_rank;
  }
  [[nodiscard]] bool is_diagonal() const { return form() == Form::diagonal; }
  /// Whether it is laid out as the diagonal or the full form is, for d columns.
  [[nodiscard]] bool has_shape(Form form, Index d) const {
    return stored_.rows() == d && stored_.cols() == (form == Form::diagonal ? 1 : d);
  }

  [[nodiscard]] Vector variances() const;
  /// Diagonal, which drops the covariances, or full.
  [[nodiscard]] Matrix in_form(Form form) const;
  [[nodiscard]] Matrix dense() const { return in_form(Form::full); }
  /// That of these columns.
  [[nodiscard]] Matrix restricted(const std::vector<Index>& columns) const;

  /// The Factor L with L L' equal to it. A matrix that is singular to working precision gets the
  /// least boost of its diagonal that cures it.
  [[nodiscard]] Matrix cholesky() const;
  /// The inverse of cholesky(): the Factor that takes a centred row to unit covariance.
  [[nodiscard]] Matrix whitener() const;
  /// Whether cholesky() needs no boost.
  [[nodiscard]] bool is_positive_definite() const;
  [[nodiscard]] Matrix inverse() const;
  [[nodiscard]] double log_determinant() const;
  /// The variance of each column given the earlier ones; with low rank, given the factors.
  [[nodiscard]] Vector own_variances() const;

 private:
  const Matrix& stored_;
};

/// A view of a lower triangular matrix F, stored as a covariance of the same form is.
class Factor {
 public:
  explicit Factor(const Matrix& stored) : stored_(stored) {}

  [[nodiscard]] bool is_diagonal() const { return Covariance(stored_).is_diagonal(); }
  [[nodiscard]] Vector diagonal() const { return Covariance(stored_).variances(); }
  [[nodiscard]] Matrix dense() const { return Covariance(stored_).dense(); }
  [[nodiscard]] Matrix inverse() const;
  /// The covariance F F'.
  [[nodiscard]] Matrix squared() const;
  /// F x for each row x.
  [[nodiscard]] Matrix apply(const Matrix& rows) const;
  /// The mean of |F e|^2, for independent errors e of these variances.
  [[nodiscard]] double mean_square(const Vector& variances) const;
  /// The greatest entry of F e, for errors e of at most these sizes.
  [[nodiscard]] double worst_error(const Vector& sizes) const;

 private:
  const Matrix& stored_;
};

/// That of the scatters from which the model is estimated.
inline Covariance::Form form_of(CovarianceModel model) {
  return model.is_diagonal() ? Covariance::Form::diagonal : Covariance::Form::full;
}

// These change a stored covariance in place, and keep its form.

void add_to_diagonal(Matrix& covariance, const Vector& values);

void scale_covariance(Matrix& covariance, double factor);

/// Adds other + weight * gap gap', where `other` has the same form.
void add_scatter(Matrix& covariance, const Matrix& other, double weight, const Vector& gap);

/// Sets the entries of these columns from their own covariance, which may be in either form.
void assign_columns(Matrix& covariance, const std::vector<Index>& columns, const Matrix& part);

/// The sum of the logs of positive values, with few calls of log.
double sum_of_logs(const Vector& values);

}  // namespace mixscout
