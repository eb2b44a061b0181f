#include "estimators/wide/discriminants.hpp"

#include <cmath>

#include "base/eigensystem.hpp"
#include "base/low_rank.hpp"
#include "model/projector.hpp"

namespace mixscout {
namespace {

/// An axis stands out if its eigenvalue is this many times the greatest of pure noise, which for c
/// classes is (sqrt(d) + sqrt(c))^2.
constexpr double kOverChance = 1.2;

/// Calls body(row, its class, its centred values) for each labelled row of positive weight.
void for_each_labelled(const RowsAtHand& hand, const Projector& projector, const auto& body) {
  const Samples& samples = hand.samples();
  for (Index row = 0; row < samples.rows; ++row) {
    if (samples.labels[row] == kNoLabel || samples.weight(row) == 0) continue;
    hand.rows().runtime().poll();
    body(row, samples.labels[row], Vector(projector.centred(hand.block(row, 1)).row(0)));
  }
}

}  // namespace

Discriminants discriminants_of(const RowsAtHand& hand, const Mixture& whole, Index n_classes,
                               Index most) {
  const Samples& samples = hand.samples();
  const Index d = whole.n_columns();
  const Projector projector({whole, Matrix::Zero(d, 1)}, d);
  Matrix sums = Matrix::Zero(n_classes, d);
  Vector masses = Vector::Zero(n_classes), counts = masses;
  for_each_labelled(hand, projector, [&](Index row, Index c, const Vector& x) {
    sums.row(c) += samples.weight(row) * x;
    masses[c] += samples.weight(row);
    counts[c] += 1;
  });
  const Matrix means = masses.cwiseMax(1e-300).cwiseInverse().asDiagonal() * sums;

  const LowRank covariance(whole.covariances[0]);
  const Vector precisions = covariance.noise().cwiseInverse();
  const Matrix projection = covariance.inverse().projection;
  // Each row is the inverse covariance times a mean.
  const Matrix pulls = (means * precisions.asDiagonal()) -
                       product(product(means, projection.transpose()), projection);
  const Vector roots = counts.cwiseSqrt();
  const Eigensystem system =
      eigensystem(roots.asDiagonal() * product(pulls, means.transpose()) * roots.asDiagonal());
  const double least = kOverChance * std::pow(std::sqrt(d) + std::sqrt(n_classes), 2);
  const Index count = std::min<Index>(most, (system.values.array() > least).count());
  const Matrix mixing = roots.asDiagonal() * system.vectors.rightCols(count) *
                        system.values.tail(count).cwiseSqrt().cwiseInverse().asDiagonal();

  Discriminants found{inner_products(pulls, mixing), Matrix::Zero(samples.rows, count)};
  if (count == 0) return found;
  for_each_labelled(hand, projector, [&](Index row, Index c, const Vector& x) {
    const double weight = samples.weight(row);
    const double with_itself =
        x.cwiseAbs2().dot(precisions) - projection.lazyProduct(x).squaredNorm();
    const double with_mean = pulls.row(c).dot(x);
    // A class of one row has no mean without it, and is put at the centre.
    const double change = counts[c] > 1 ? weight * (with_mean - with_itself) /
                                              std::max(masses[c] - weight, 1e-9 * weight)
                                        : -with_mean;
    found.corrections.row(row) = change * mixing.row(c);
  });
  return found;
}

}  // namespace mixscout
