// Seeded mixtures and rows for the tests.
#pragma once

#include <array>
#include <random>

#include "checks.hpp"

namespace mixscout::tests {

/// On [0, 1), with the same bits under every standard library.
inline Matrix uniform_matrix(Index rows, Index columns, std::uint64_t seed) {
  std::mt19937_64 bits(seed);
  Matrix values(rows, columns);
  for (double& value : std::span(values.data(), values.size())) {
    value = static_cast<double>(bits() >> 11) * 0x1p-53;
  }
  return values;
}

struct Shape {
  Index n, d, k;
};

/// One kind for each form of density that the kernels have.
inline constexpr std::array kKinds{"full", "tied", "diag", "poisson", "exponential"};

/// Overlapping components of one of kKinds.
inline Mixture overlapping(const std::string& kind, Index k, Index d) {
  Mixture mixture;
  mixture.weights = uniform_matrix(k, 1, 1).array() + 0.5;
  mixture.weights /= mixture.weights.sum();
  mixture.means = 3 + (6 * uniform_matrix(k, d, 2).array() / std::sqrt(static_cast<double>(d)));
  if (kind == "poisson" || kind == "exponential") {
    mixture.family = kind == "poisson" ? Family::poisson : Family::exponential;
    return mixture;
  }
  mixture.model = CovarianceModel::parse(kind);
  for (Index j = 0; j < k; ++j) {
    const Matrix root = 2 * uniform_matrix(d, d, kind == "tied" ? 3 : 3 + j).array() - 1;
    const Matrix covariance = root.lazyProduct(root.transpose()) + Matrix::Identity(d, d);
    mixture.covariances.push_back(kind == "diag" ? Matrix(covariance.diagonal()) : covariance);
  }
  return mixture;
}

/// Components that no row could be mistaken between.
inline Mixture separated(const std::string& kind, Index k, Index d) {
  Mixture mixture = overlapping(kind, k, d);
  for (Index j = 0; j < k; ++j) {
    const auto step = static_cast<double>(j);
    if (mixture.family == Family::gaussian) {
      mixture.means(j, j % d) += 24 * step;
    } else {
      mixture.means.row(j) *= std::pow(mixture.family == Family::poisson ? 8 : 300, step);
    }
  }
  return mixture;
}

inline Matrix with_missing_cells(const Matrix& x, double share) {
  return (uniform_matrix(x.rows(), x.cols(), 4).array() < share).select(kNaN, x);
}

/// The labels of the first rows; kNoLabel for the others, and for classes from `n_known` on.
inline Labels partial_labels(const Labels& truth, Index n_rows, Index n_known) {
  Labels labels = (truth.array() < n_known).select(truth, kNoLabel);
  labels.tail(labels.size() - n_rows).setConstant(kNoLabel);
  return labels;
}

template <class Array>
std::span<const typename Array::Scalar> span_of(const Array& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

/// Exactly `n_steps` plain EM steps from these parameters.
inline MixtureOptions steps_from(const Mixture& mixture, Index n_steps) {
  MixtureOptions options;
  options.family = mixture.family;
  options.algorithm = Algorithm::em;
  options.reg_covar = 0;
  options.tol = 0;
  options.max_iter = n_steps;
  options.start.weights = mixture.weights;
  options.start.means = mixture.means;
  if (mixture.family != Family::gaussian) return options;
  options.covariance_models = {mixture.model};
  for (Index j = 0; j < mixture.n_components(); ++j) {
    const Matrix factor = mixture.precision_cholesky(j);
    options.start.precisions.emplace_back(factor.lazyProduct(factor.transpose()));
  }
  return options;
}

}  // namespace mixscout::tests
