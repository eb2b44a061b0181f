// Algebra on "spreads": covariances or scatters, held as d x d or, if diagonal, as d x 1.
#pragma once

#include <vector>

#include "mixscout/types.hpp"

namespace mixscout {

inline bool is_diagonal(const Matrix& spread) { return spread.cols() == 1; }

inline Vector diagonal_of(const Matrix& spread) {
  return is_diagonal(spread) ? Vector(spread.col(0)) : Vector(spread.diagonal());
}

inline void add_to_diagonal(Matrix& spread, const Vector& values) {
  if (is_diagonal(spread)) {
    spread.col(0) += values;
  } else {
    spread.diagonal() += values;
  }
}

/// The spread in the form asked for; making it diagonal drops the covariances.
Matrix in_form(const Matrix& spread, bool diagonal);

/// The spread of these columns.
Matrix restricted(const Matrix& spread, const std::vector<Index>& columns);

/// The lower triangular L with L L' = spread, or the square roots of a diagonal. A matrix that is
/// singular to working precision gets the least boost of its diagonal that cures it.
Matrix cholesky(const Matrix& spread);

/// Whether cholesky() needs no boost.
bool is_positive_definite(const Matrix& spread);

/// The inverse of a result of cholesky(): it takes a centred row to unit covariance.
Matrix inverse_factor(const Matrix& factor);

Matrix inverse_of(const Matrix& spread);

/// The sum of the logs of positive values, with few calls of log.
double sum_of_logs(const Vector& values);

inline double log_determinant(const Matrix& spread) {
  return 2 * sum_of_logs(diagonal_of(cholesky(spread)));
}

}  // namespace mixscout
