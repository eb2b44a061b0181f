#include "base/spread.hpp"

#include <cmath>

namespace mixscout {
namespace {

constexpr double kLeastVariance = 1e-280;

/// Factorises spread + boost * its diagonal. At the usual sizes this loop is several times as quick
/// as Eigen's LLT, and it sees a pivot that is mere rounding error.
bool factorise(const Matrix& spread, double boost, Matrix& factor) {
  const Index d = spread.rows();
  factor.setZero(d, d);
  Vector reciprocals(d);
  for (Index a = 0; a < d; ++a) {
    for (Index b = 0; b < a; ++b) {
      factor(a, b) =
          (spread(a, b) - factor.row(a).head(b).dot(factor.row(b).head(b))) * reciprocals[b];
    }
    const double variance = std::max(spread(a, a), kLeastVariance) * (1 + boost);
    const double pivot = variance - factor.row(a).head(a).squaredNorm();
    if (!(pivot > 1e-14 * variance)) return false;
    factor(a, a) = std::sqrt(pivot);
    reciprocals[a] = 1 / factor(a, a);
  }
  return true;
}

}  // namespace

Matrix in_form(const Matrix& spread, bool diagonal) {
  if (is_diagonal(spread) == diagonal) return spread;
  return diagonal ? Matrix(diagonal_of(spread)) : Matrix(diagonal_of(spread).asDiagonal());
}

Matrix restricted(const Matrix& spread, const std::vector<Index>& columns) {
  const Index d = std::ssize(columns);
  Matrix part(d, is_diagonal(spread) ? 1 : d);
  for (Index a = 0; a < d; ++a) {
    for (Index b = 0; b < part.cols(); ++b) {
      part(a, b) = spread(columns[a], is_diagonal(spread) ? 0 : columns[b]);
    }
  }
  return part;
}

Matrix cholesky(const Matrix& spread) {
  if (is_diagonal(spread)) return spread.cwiseMax(kLeastVariance).cwiseSqrt();
  Matrix factor;
  for (const double boost : {0.0, 1e-12, 1e-9, 1e-6, 1e-3}) {
    if (factorise(spread, boost, factor)) return factor;
  }
  return in_form(cholesky(in_form(spread, true)), false);
}

bool is_positive_definite(const Matrix& spread) {
  Matrix factor;
  return (diagonal_of(spread).array() >= kLeastVariance).all() &&
         (is_diagonal(spread) || factorise(spread, 0, factor));
}

Matrix inverse_factor(const Matrix& factor) {
  if (is_diagonal(factor)) return factor.cwiseInverse();
  const Index d = factor.rows();
  // Built as its transpose, so that every dot product runs along rows.
  Matrix inverse = Matrix::Zero(d, d);
  for (Index a = 0; a < d; ++a) {
    const double reciprocal = 1 / factor(a, a);
    for (Index b = 0; b < a; ++b) {
      inverse(b, a) =
          -reciprocal * factor.row(a).segment(b, a - b).dot(inverse.row(b).segment(b, a - b));
    }
    inverse(a, a) = reciprocal;
  }
  inverse.transposeInPlace();
  return inverse;
}

Matrix inverse_of(const Matrix& spread) {
  const Matrix whitener = inverse_factor(cholesky(spread));
  return is_diagonal(spread) ? Matrix(whitener.cwiseAbs2())
                             : Matrix(whitener.transpose() * whitener);
}

double sum_of_logs(const Vector& values) {
  double sum = 0;
  double product = 1;
  for (const double value : values) {
    if (value > 1e-20 && value < 1e20 && product > 1e-250 && product < 1e250) {
      product *= value;
    } else {
      sum += std::log(value);
    }
  }
  return sum + std::log(product);
}

}  // namespace mixscout
