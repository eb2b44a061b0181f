#include "model/shrinkage.hpp"

#include <algorithm>
#include <cmath>

#include "base/covariance.hpp"

namespace mixscout {
namespace {

constexpr int kVolumeSteps = 3;
/// A component's volume is estimated with so many rows of the typical one.
constexpr double kVolumeRows = 3;
/// The most that the pull toward the typical volume shrinks a volume, and swells it. Groups of very
/// unequal width so keep their widths.
constexpr double kMostShrinking = 4, kMostSwelling = 2;
/// No variance that a component borrows is more than this times its own, so a knot stays tight in
/// the columns in which it is.
constexpr double kMostBorrowed = 8;

double geometric_mean(const Vector& values, const Vector& weights) {
  return std::exp(weights.dot(values.array().log().matrix()) / weights.sum());
}

Matrix with_variances_scaled(const Matrix& covariance, const Vector& factors) {
  if (Covariance(covariance).is_diagonal()) return covariance.cwiseProduct(factors);
  const Vector roots = factors.cwiseSqrt();
  return covariance.cwiseProduct(roots * roots.transpose());
}

void drop_correlations(Matrix& covariance, const std::vector<Index>& columns) {
  if (Covariance(covariance).is_diagonal()) return;
  for (const Index a : columns) {
    const double variance = covariance(a, a);
    covariance.row(a).setZero();
    covariance.col(a).setZero();
    covariance(a, a) = variance;
  }
}

/// The factor by which each row of `sums` (k x d sums of squares) exceeds the common variances.
/// One row of the typical volume is added to each, so that a point mass has a volume too.
Vector column_volumes(const Matrix& sums, const Vector& masses) {
  Vector volumes = Vector::Ones(masses.size());
  for (int step = 0; step < kVolumeSteps; ++step) {
    const Vector common = sums.transpose() * volumes.cwiseInverse() / masses.sum();
    const Vector sizes = sums * common.cwiseInverse() / static_cast<double>(sums.cols());
    // The arithmetic mean would be that of the widest, which may be a few outliers.
    const double typical = geometric_mean(sizes.cwiseQuotient(masses).cwiseMax(1e-280), masses);
    volumes = (sizes.array() / typical + 1) / (masses.array() + 1);
  }
  return volumes;
}

}  // namespace

std::vector<Matrix> shrunk_covariances(CovarianceModel model, std::span<const Moments> moments,
                                       const Vector& floor, const Shrinkage& shrinkage) {
  const Index k = std::ssize(moments);
  const Index d = floor.size();
  std::vector<Matrix> scatters(k);
  Vector masses(k);
  Matrix sums(k, d);
  for (Index j = 0; j < k; ++j) {
    masses[j] = moments[j].mass;
    scatters[j] = Covariance(moments[j].scatter).in_form(form_of(model));
    drop_correlations(scatters[j], shrinkage.uncorrelated);
    add_to_diagonal(scatters[j], masses[j] * floor);
    sums.row(j) = Covariance(scatters[j]).variances();
  }
  // Each scatter is scaled to the common volume first, so that a wide one cannot set the shape.
  Vector volumes = model.is_shared() ? Vector::Ones(k) : column_volumes(sums, masses);
  Matrix shape = Covariance::zero(form_of(model), d);
  for (Index j = 0; j < k; ++j) shape += scatters[j] / (volumes[j] * masses.sum());
  // With few rows even the shape is unreliable, and borrows d rows of its own diagonal.
  const auto columns = static_cast<double>(d);
  const double lent = columns / (columns + std::max(masses.sum() - static_cast<double>(k), 1.0));
  const Vector variances = Covariance(shape).variances();
  shape *= 1 - lent;
  add_to_diagonal(shape, lent * variances);

  if (model.is_shared()) return std::vector<Matrix>(k, shape);

  const Matrix metric = Covariance(shape).inverse() / columns;
  for (Index j = 0; j < k; ++j)
    volumes[j] = (metric.cwiseProduct(scatters[j]).sum() + kVolumeRows) / (masses[j] + kVolumeRows);
  const double typical = geometric_mean(volumes, masses);
  for (Index j = 0; j < k; ++j) {
    const double own = shrinkage.own_share(model, masses[j], d);
    const double pull = std::pow(typical / volumes[j], 1 - shrinkage.volume_power);
    const double volume = volumes[j] * std::clamp(pull, 1 / kMostShrinking, kMostSwelling);
    const Vector limits =
        kMostBorrowed * (sums.row(j).transpose() + volume * variances) / (masses[j] + 1);
    const Vector scales = limits.cwiseQuotient(variances).cwiseMin(volume);
    scatters[j] =
        (own / masses[j] * scatters[j]) + ((1 - own) * with_variances_scaled(shape, scales));
  }
  return scatters;
}

}  // namespace mixscout
