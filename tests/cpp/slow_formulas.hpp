// The textbook formulas, one row at a time, that the kernels are compared with.
#pragma once

#include <numbers>

#include "checks.hpp"
#include "engine/pass_spec.hpp"

namespace mixscout::tests::slow {

/// The lower triangular L with L L' = matrix.
inline Matrix cholesky(const Matrix& matrix) {
  Matrix factor = Matrix::Zero(matrix.rows(), matrix.rows());
  for (Index a = 0; a < matrix.rows(); ++a) {
    for (Index b = 0; b <= a; ++b) {
      const double rest = matrix(a, b) - factor.row(a).head(b).dot(factor.row(b).head(b));
      factor(a, b) = a == b ? std::sqrt(rest) : rest / factor(b, b);
    }
  }
  return factor;
}

/// The X with lower * X = right.
inline Matrix solve(const Matrix& lower, Matrix right) {
  for (Index a = 0; a < lower.rows(); ++a) {
    for (Index b = 0; b < a; ++b) right.row(a) -= lower(a, b) * right.row(b);
    right.row(a) /= lower(a, a);
  }
  return right;
}

/// What one component says about one row.
struct Evaluation {
  double log_density = 0;  ///< Of the observed cells.
  Vector expected;         ///< The row, with conditional means for the missing cells.
  Matrix covariance;       ///< Given the observed cells. Gaussian only.
};

inline Evaluation evaluate(const Mixture& mixture, Index j, const Vector& row) {
  const Vector mean = mixture.means.row(j);
  std::vector<Index> seen;
  for (Index a = 0; a < row.size(); ++a) {
    if (!std::isnan(row[a])) seen.push_back(a);
  }
  Evaluation result{0, row.array().isNaN().select(mean, row), Matrix::Zero(row.size(), row.size())};
  if (mixture.family != Family::gaussian) {
    for (const Index a : seen) {
      result.log_density += mixture.family == Family::poisson
                                ? (row[a] * std::log(mean[a])) - mean[a] - std::lgamma(row[a] + 1)
                                : -std::log(mean[a]) - (row[a] / mean[a]);
    }
    return result;
  }
  const Matrix covariance = mixture.covariance(j);
  const Matrix factor = cholesky(covariance(seen, seen));
  const Matrix whitened = solve(factor, row(seen) - mean(seen));
  const Matrix loadings = solve(factor, covariance(seen, Eigen::seqN(0, row.size())));
  result.log_density = -0.5 * whitened.squaredNorm() -
                       (std::sqrt(2 * std::numbers::pi) * factor.diagonal()).array().log().sum();
  result.expected = mean + loadings.transpose().lazyProduct(whitened);
  result.covariance = covariance - loadings.transpose().lazyProduct(loadings);
  return result;
}

/// The expectation step. A row with a label belongs to the component of that number.
struct Posterior {
  Posterior(const Mixture& mixture, const Matrix& x, const Labels& labels = {})
      : probabilities(x.rows(), mixture.n_components()),
        log_densities(x.rows()),
        winners(x.rows()),
        evaluations(x.rows()) {
    for (Index row = 0; row < x.rows(); ++row) {
      Vector joint(mixture.n_components());
      for (Index j = 0; j < joint.size(); ++j) {
        evaluations[row].push_back(evaluate(mixture, j, x.row(row)));
        const bool is_barred = labels.size() > 0 && labels[row] != kNoLabel && labels[row] != j;
        joint[j] =
            is_barred ? -1e300 : std::log(mixture.weights[j]) + evaluations[row][j].log_density;
      }
      const double best = joint.maxCoeff(&winners[row]);
      log_densities[row] = best + std::log((joint.array() - best).exp().sum());
      probabilities.row(row) = (joint.array() - log_densities[row]).exp();
    }
  }

  [[nodiscard]] Matrix imputed() const {
    Matrix x = Matrix::Zero(probabilities.rows(), evaluations[0][0].expected.size());
    for (Index row = 0; row < x.rows(); ++row) {
      for (Index j = 0; j < probabilities.cols(); ++j) {
        x.row(row) += probabilities(row, j) * evaluations[row][j].expected;
      }
    }
    return x;
  }

  /// The moments of a component to which each row gives this much weight.
  [[nodiscard]] Moments moments(Index j, const Vector& shares) const {
    const Index d = evaluations[0][j].expected.size();
    Moments result{shares.sum(), 0, Vector::Zero(d), Matrix::Zero(d, d)};
    for (Index row = 0; row < shares.size(); ++row) {
      result.mean += shares[row] / result.mass * evaluations[row][j].expected;
    }
    for (Index row = 0; row < shares.size(); ++row) {
      const Vector offset = evaluations[row][j].expected - result.mean;
      result.scatter +=
          shares[row] * (offset.lazyProduct(offset.transpose()) + evaluations[row][j].covariance);
    }
    return result;
  }

  Matrix probabilities;
  Vector log_densities;
  Labels winners;
  std::vector<std::vector<Evaluation>> evaluations;  ///< By row, then by component.
};

/// The mixture in the form that pass_kinds.hpp describes.
inline Density density_of(const Mixture& mixture) {
  const Index k = mixture.n_components();
  const Index d = mixture.n_columns();
  const auto means = mixture.means.array();
  Density density;
  density.centres = mixture.means;
  density.offsets = mixture.weights.array().log();
  if (mixture.family != Family::gaussian) {
    const bool is_poisson = mixture.family == Family::poisson;
    density.form = DensityForm::linear;
    density.factors = is_poisson ? Matrix(means.log()) : Matrix(-means.inverse());
    density.values = is_poisson ? Values::counts : Values::times;
    density.cell_offsets = -(is_poisson ? mixture.means : Matrix(means.log()));
    density.offsets += density.cell_offsets.rowwise().sum();
    return density;
  }
  density.factors.resize(k * d, d);
  Matrix diagonals(k, d);
  for (Index j = 0; j < k; ++j) {
    const Matrix factor = solve(cholesky(mixture.covariance(j)), Matrix::Identity(d, d));
    density.factors.middleRows(j * d, d) = factor;
    diagonals.row(j) = factor.diagonal();
    density.offsets[j] += (factor.diagonal() / std::sqrt(2 * std::numbers::pi)).array().log().sum();
  }
  if (mixture.model.is_diagonal()) {
    density.form = DensityForm::diagonal;
    density.factors = diagonals;
  } else if (mixture.model.is_shared()) {
    density.form = DensityForm::shared;
    density.factors.conservativeResize(d, d);
    density.scales = Vector::Ones(k);
    density.origin = mixture.means.colwise().mean();
  }
  return density;
}

}  // namespace mixscout::tests::slow
