#include "estimators/sequential/outset.hpp"

#include <algorithm>
#include <cmath>

#include "base/covariance.hpp"
#include "base/indexing.hpp"

namespace mixscout::sequential {
namespace {

constexpr Index kBlockRows = 1024;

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

/// The labelled rows' classes, and the rows that are left to visit.
struct Training {
  Matrix means;
  Vector sizes;
  Matrix scatter;
  double freedom = 0;
  std::vector<Index> sources;
};

/// Running means of the observed values, which keep their digits at any offset.
void update_means(const Samples& samples, const std::vector<Index>& labelled,
                  const std::vector<Index>& columns, Matrix& means, Runtime& runtime) {
  Matrix counts = Matrix::Zero(means.rows(), means.cols());
  for_each_block(samples, labelled, columns, runtime, [&](Index first, const Matrix& block) {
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
}

Training train(const Samples& samples, const std::vector<Index>& columns, Index n_classes,
               const Profile& profile, Runtime& runtime) {
  Training training{.means = profile.centre.transpose().replicate(n_classes, 1),
                    .sizes = Vector::Zero(n_classes),
                    .scatter = Matrix::Zero(profile.d(), profile.d()),
                    .sources = {}};
  std::vector<Index> labelled;
  for (Index row = 0; row < samples.rows; ++row) {
    if (row % (64 * kBlockRows) == 0) runtime.poll();
    const auto is_missing = [&](Index a) { return std::isnan(samples(row, a)); };
    if (samples.labels[row] != kNoLabel) {
      labelled.push_back(row);
      ++training.sizes[samples.labels[row]];
    } else if (!profile.has_missing || std::ranges::none_of(columns, is_missing)) {
      training.sources.push_back(row);
    }
  }
  update_means(samples, labelled, columns, training.means, runtime);
  for_each_block(samples, labelled, columns, runtime, [&](Index first, Matrix& block) {
    for (Index i = 0; i < block.rows(); ++i)
      block.row(i) -= training.means.row(samples.labels[labelled[first + i]]);
    training.scatter += scatter_of(block);
  });
  training.freedom = static_cast<double>(std::ssize(labelled) - n_classes);
  return training;
}

/// Adds enough for d + 2 degrees of freedom, and at least one.
void add_pseudo_rows(const Matrix& covariance, Training& training) {
  const double count = std::max(1.0, static_cast<double>(covariance.rows()) + 2 - training.freedom);
  training.scatter += count * covariance;
  training.freedom += count;
}

Outset outset_of(const Samples& samples, const std::vector<Index>& columns, Training training) {
  WhitenedRows rows(samples, std::move(training.sources), columns, training.means.row(0),
                    Covariance(training.scatter).cholesky());
  RunningClasses classes(rows.whiten(training.means), training.sizes, training.freedom);
  return {std::move(rows), std::move(classes)};
}

/// Whether every pivot stands clear of rounding errors.
bool is_invertible(const Matrix& scatter) {
  return Covariance(scatter).is_positive_definite() &&
         (Covariance(scatter).cholesky().diagonal().cwiseAbs2() - (1e-13 * scatter.diagonal()))
                 .minCoeff() > 0;
}

}  // namespace

WhitenedRows::WhitenedRows(const Samples& samples, std::vector<Index> sources,
                           std::vector<Index> columns, Vector origin, Matrix root)
    : samples_(samples),
      sources_(std::move(sources)),
      columns_(std::move(columns)),
      origin_(std::move(origin)),
      root_(std::move(root)),
      whitener_(Factor(root_).inverse().transpose()) {}

Outset books_outset(const Samples& samples, const Prepared& prepared, Runtime& runtime) {
  const Profile& profile = prepared.profile;
  Training training =
      train(samples, profile.map.kept, prepared.survey.class_weights.size(), profile, runtime);
  if (training.freedom < static_cast<double>(profile.d()) || !is_invertible(training.scatter))
    add_pseudo_rows(total_covariance(prepared), training);
  return outset_of(samples, profile.map.kept, std::move(training));
}

Outset consolidating_outset(const Table& table, Index n_classes, const Profile& profile,
                            const Vector& local, Runtime& runtime) {
  const std::vector<Index> columns = first_indices(profile.d());
  Training training = train(table.samples(), columns, n_classes, profile, runtime);
  add_to_diagonal(training.scatter, training.freedom * profile.rounding);
  add_pseudo_rows(local.asDiagonal(), training);
  return outset_of(table.samples(), columns, std::move(training));
}

}  // namespace mixscout::sequential
