#include "estimators/classifier/folds.hpp"

#include <algorithm>

#include "base/indexing.hpp"

namespace mixscout::classifier {
namespace {

/// Bounds classes * columns^3, the cost of factorising one set of full covariances.
constexpr Index kMostFactorWork = Index{1} << 26;

Moments moments_of(const Matrix& values, const Vector& weights, bool diagonal) {
  Moments moments;
  moments.mass = weights.sum();
  moments.mean = Vector::Zero(values.cols());
  if (moments.mass > 0) moments.mean = values.transpose() * (weights / moments.mass);
  const Matrix gaps =
      weights.cwiseSqrt().asDiagonal() * (values.rowwise() - moments.mean.transpose());
  if (diagonal) {
    moments.scatter = gaps.colwise().squaredNorm().transpose();
  } else {
    moments.scatter = gaps.transpose() * gaps;
  }
  return moments;
}

}  // namespace

Folds::Folds(const Table& table, const Matrix& completed, Index n_classes)
    : members_(kCount + 1), moments_(kCount) {
  for (Index row = 0; row < table.rows(); ++row) {
    if (table.labels[row] != kNoLabel) positions_.push_back(row);
  }
  rows_ = table.subset(positions_);
  completed_ = take_rows(completed, positions_);
  const Index d = completed.cols();
  const bool diagonal = n_classes * d * d * d > kMostFactorWork;
  Index n_dealt = 0;
  for (const std::vector<Index>& rows : rows_by_class(rows_.labels, n_classes)) {
    std::vector<std::vector<Index>> hands(kCount);
    for (const Index row : rows) hands[n_dealt++ % kCount].push_back(row);
    for (Index fold = 0; fold < kCount; ++fold) {
      const std::vector<Index>& hand = hands[fold];
      members_[fold].insert(members_[fold].end(), hand.begin(), hand.end());
      moments_[fold].push_back(
          moments_of(take_rows(completed_, hand), take(rows_.weights, hand), diagonal));
    }
  }
}

Vector Folds::predictable_weights() const {
  Vector weights = rows_.weights;
  for (const std::vector<Index>& rows : rows_by_class(rows_.labels, n_classes())) {
    if (rows.size() == 1) weights[rows[0]] = 0;
  }
  return weights;
}

std::vector<Index> Folds::kept(Index fold) const {
  std::vector<Index> rows = first_indices(rows_.rows());
  for (const Index row : members_[fold]) rows[row] = -1;
  std::erase(rows, -1);
  return rows;
}

std::vector<Moments> Folds::kept_moments(Index fold) const {
  const Index first = fold == 0 ? 1 : 0;
  std::vector<Moments> sums = moments_[first];
  for (Index other = first + 1; other < kCount; ++other) {
    for (Index c = 0; other != fold && c < n_classes(); ++c) sums[c] += moments_[other][c];
  }
  return sums;
}

Matrix Folds::cross_predict(Index width, const std::function<Matrix(Index, const Table&)>& predict,
                            Runtime& runtime) const {
  Matrix gathered(rows_.rows(), width);
  runtime.parallel_for(kCount, [&](Index fold) {
    runtime.poll();
    const std::vector<Index>& rows = members_[fold];
    if (rows.empty()) return;
    const Matrix part = predict(fold, rows_.subset(rows));
    for (Index i = 0; i < part.rows(); ++i) gathered.row(rows[i]) = part.row(i);
  });
  return gathered;
}

std::vector<std::vector<Index>> rows_by_class(const Labels& labels, Index n_classes) {
  std::vector<std::vector<Index>> rows(n_classes);
  for (Index row = 0; row < labels.size(); ++row) {
    if (labels[row] != kNoLabel) rows[labels[row]].push_back(row);
  }
  return rows;
}

Vector class_weights(const Table& table, Index n_classes) {
  Vector weights = Vector::Zero(n_classes);
  for (Index row = 0; row < table.rows(); ++row) {
    if (table.labels[row] != kNoLabel) weights[table.labels[row]] += table.weights[row];
  }
  return weights;
}

double quantile(const Vector& values, const Vector& weights, double level) {
  std::vector<Index> order = first_indices(values.size());
  std::ranges::sort(order, {}, [&](Index i) { return values[i]; });
  double left = level * weights.sum();
  for (const Index i : order) {
    left -= weights[i];
    if (left <= 0) return values[i];
  }
  return values[order.back()];
}

std::vector<Index> spaced(const std::vector<Index>& indices, Index most) {
  const Index n = std::ssize(indices);
  std::vector<Index> kept = first_indices(std::min(most, n));
  for (Index& index : kept) index = indices[((2 * index) + 1) * n / (2 * std::ssize(kept))];
  return kept;
}

}  // namespace mixscout::classifier
