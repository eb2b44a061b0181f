#include "estimators/sequential/outset.hpp"

#include <algorithm>
#include <cmath>

#include "base/covariance.hpp"
#include "base/large_array.hpp"

namespace mixscout::sequential {
namespace {

constexpr Index kBlockRows = 1024;
/// More would propose nothing new, as the mixture looks at all rows for what it explains badly.
constexpr Index kMostProposingRows = 4096;

/// Calls body(first, block) with the informative part of these rows, a block at a time.
template <class Body>
void for_each_block(const Samples& samples, const std::vector<Index>& rows,
                    const std::vector<Index>& columns, Runtime& runtime, Body body) {
  Matrix block;
  for (Index first = 0; first < std::ssize(rows); first += kBlockRows) {
    runtime.poll();
    block.resize(std::min(kBlockRows, std::ssize(rows) - first), std::ssize(columns));
    for (Index i = 0; i < block.rows(); ++i) {
      for (Index a = 0; a < block.cols(); ++a) block(i, a) = samples(rows[first + i], columns[a]);
    }
    body(first, block);
  }
}

/// A missing value counts as lying at the mean.
Matrix scatter_of(const Matrix& gaps) {
  const Matrix known = gaps.array().isNaN().select(0, gaps);
  return known.transpose() * known;
}

Matrix total_covariance(const Prepared& prepared) {
  const Table& table = prepared.table;
  const Vector shares = table.weights / table.weights.sum();
  Matrix gaps = table.values.rowwise() - prepared.profile.centre.transpose();
  const Vector shift = Matrix(gaps.array().isNaN().select(0, gaps)).transpose() * shares;
  gaps.rowwise() -= shift.transpose();
  Matrix covariance = scatter_of(shares.cwiseSqrt().asDiagonal() * gaps);
  add_to_diagonal(covariance, prepared.profile.rounding);
  return covariance;
}

/// Running means of the observed values, which keep their digits at any offset.
Matrix class_means(const Samples& samples, const std::vector<Index>& labelled,
                   const Prepared& prepared, Runtime& runtime) {
  const Profile& profile = prepared.profile;
  Matrix means = profile.centre.transpose().replicate(prepared.survey.class_weights.size(), 1);
  Matrix counts = Matrix::Zero(means.rows(), means.cols());
  for_each_block(
      samples, labelled, profile.map.kept, runtime, [&](Index first, const Matrix& block) {
        for (Index i = 0; i < block.rows(); ++i) {
          const Index j = samples.labels[labelled[first + i]];
          for (Index a = 0; a < block.cols(); ++a) {
            if (std::isnan(block(i, a))) continue;
            means(j, a) = ++counts(j, a) == 1
                              ? block(i, a)
                              : means(j, a) + ((block(i, a) - means(j, a)) / counts(j, a));
          }
        }
      });
  return means;
}

/// Whether every pivot stands clear of rounding errors.
bool is_invertible(const Matrix& scatter) {
  return Covariance(scatter).is_positive_definite() &&
         (Covariance(scatter).cholesky().diagonal().cwiseAbs2() - (1e-13 * scatter.diagonal()))
                 .minCoeff() > 0;
}

}  // namespace

Outset outset_of(const Samples& samples, const Prepared& prepared, bool proposing,
                 Runtime& runtime) {
  const Profile& profile = prepared.profile;
  std::vector<Index> labelled, sources;
  for (Index row = 0; row < samples.rows; ++row) {
    if (row % (64 * kBlockRows) == 0) runtime.poll();
    const auto is_missing = [&](Index a) { return std::isnan(samples(row, a)); };
    if (samples.labels[row] != kNoLabel) {
      labelled.push_back(row);
    } else if (!profile.has_missing || std::ranges::none_of(profile.map.kept, is_missing)) {
      sources.push_back(row);
    }
  }
  if (const Index n = std::ssize(sources); proposing && n > kMostProposingRows) {
    for (Index i = 0; i < kMostProposingRows; ++i) sources[i] = sources[i * n / kMostProposingRows];
    sources.resize(kMostProposingRows);
  }

  const Matrix means = class_means(samples, labelled, prepared, runtime);
  Matrix scatter = Matrix::Zero(profile.d(), profile.d());
  for_each_block(samples, labelled, profile.map.kept, runtime, [&](Index first, Matrix& block) {
    for (Index i = 0; i < block.rows(); ++i)
      block.row(i) -= means.row(samples.labels[labelled[first + i]]);
    scatter += scatter_of(block);
  });
  const auto d = static_cast<double>(profile.d());
  auto freedom = static_cast<double>(std::ssize(labelled) - means.rows());
  if (proposing) add_to_diagonal(scatter, freedom * profile.rounding);
  if (freedom < (proposing ? d + 2 : d) || !is_invertible(scatter)) {
    const double n_pseudo_rows = std::max(1.0, d + 2 - freedom);
    scatter += n_pseudo_rows * total_covariance(prepared);
    freedom += n_pseudo_rows;
  }

  const Vector origin = means.row(0);
  const Matrix root = Covariance(scatter).cholesky();
  const Matrix whitener = Factor(root).inverse().transpose();
  auto rows = large_array<Matrix>(std::ssize(sources), profile.d());
  for_each_block(samples, sources, profile.map.kept, runtime, [&](Index first, Matrix& block) {
    block.rowwise() -= origin.transpose();
    rows.middleRows(first, block.rows()).noalias() = block * whitener;
  });
  const Matrix centred = means.rowwise() - origin.transpose();
  return {origin, root, RunningClasses(centred * whitener, prepared.survey.class_weights, freedom),
          std::move(sources), std::move(rows)};
}

}  // namespace mixscout::sequential
