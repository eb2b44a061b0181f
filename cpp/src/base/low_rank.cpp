#include "base/low_rank.hpp"

#include "base/covariance.hpp"
#include "base/eigensystem.hpp"
#include "base/runtime.hpp"

namespace mixscout {

Matrix LowRank::stored(const Vector& noise, const Matrix& loadings) {
  Matrix both = Matrix::Zero(noise.size(), n_stored_columns(noise.size(), loadings.cols()));
  both.col(0) = noise;
  both.middleCols(1, loadings.cols()) = loadings;
  return both;
}

Vector LowRank::variances() const { return noise() + loadings().rowwise().squaredNorm(); }

Matrix LowRank::dense() const {
  const Matrix transposed = loadings().transpose();
  Matrix whole = inner_products(transposed, transposed).selfadjointView<Eigen::Lower>();
  whole.diagonal() += noise();
  return whole;
}

Matrix LowRank::times(const Matrix& columns) const {
  const Matrix own = loadings();
  return (noise().asDiagonal() * columns) + product(own, inner_products(own, columns));
}

LowRank::Inverse LowRank::inverse() const {
  const Matrix pulls = noise().cwiseInverse().asDiagonal() * loadings();
  Matrix inner = inner_products(loadings(), pulls);
  inner.diagonal().array() += 1;
  Matrix posterior = Covariance(inner).whitener();
  const double log_determinant = sum_of_logs(noise()) - (2 * sum_of_logs(posterior.diagonal()));
  return {product(posterior, pulls.transpose()), std::move(posterior), log_determinant};
}

Matrix nystrom_basis(const Matrix& probes, const Matrix& products) {
  // Directions in which the probes all but repeat each other hold only rounding errors.
  constexpr double kLeastEigenvalue = 1e-10;
  const Matrix core = inner_products(probes, products);
  const Vector units =
      core.diagonal().unaryExpr([](double x) { return x > 0 ? 1 / std::sqrt(x) : 0; });
  const Eigensystem system = eigensystem(units.asDiagonal() * core * units.asDiagonal());
  const Vector scales =
      system.values.unaryExpr([](double x) { return x > kLeastEigenvalue ? 1 / std::sqrt(x) : 0; });
  return units.asDiagonal() * system.vectors * scales.asDiagonal();
}

Matrix product(const Matrix& left, const Matrix& right) {
  poll_this_call();
  return left * right;
}

Matrix inner_products(const Matrix& left, const Matrix& right) {
  poll_this_call();
  return left.transpose() * right;
}

}  // namespace mixscout
