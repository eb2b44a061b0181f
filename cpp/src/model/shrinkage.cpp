#include "model/shrinkage.hpp"

#include <algorithm>
#include <cmath>

#include "base/covariance.hpp"

namespace mixscout {
namespace {

constexpr int kVolumeSteps = 3;

/// The factor by which each row of `sums` (k x d sums of squares) exceeds the common variances.
/// One row of the common volume is added to each, so that a point mass has a volume too.
Vector column_volumes(const Matrix& sums, const Vector& masses) {
  Vector volumes = Vector::Ones(masses.size());
  for (int step = 0; step < kVolumeSteps; ++step) {
    const Vector common = sums.transpose() * volumes.cwiseInverse() / masses.sum();
    const Vector sizes = sums * common.cwiseInverse() / static_cast<double>(sums.cols());
    volumes = (sizes.array() + 1) / (masses.array() + 1);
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
    add_to_diagonal(scatters[j], masses[j] * floor);
    sums.row(j) = Covariance(scatters[j]).variances();
  }
  // Each scatter is scaled to the common volume first, so that a wide one cannot set the shape.
  Vector volumes = column_volumes(sums, masses);
  Matrix shape = Covariance::zero(form_of(model), d);
  for (Index j = 0; j < k; ++j) shape += scatters[j] / (volumes[j] * masses.sum());
  // With few rows even the shape is unreliable, and borrows d rows of its own diagonal.
  const auto columns = static_cast<double>(d);
  const double lent = columns / (columns + std::max(masses.sum() - static_cast<double>(k), 1.0));
  const Vector variances = Covariance(shape).variances();
  shape *= 1 - lent;
  add_to_diagonal(shape, lent * variances);

  const Matrix metric = Covariance(shape).inverse() / columns;
  for (Index j = 0; j < k; ++j)
    volumes[j] = (metric.cwiseProduct(scatters[j]).sum() + 1) / (masses[j] + 1);
  const double typical = std::exp(masses.dot(volumes.array().log().matrix()) / masses.sum());
  for (Index j = 0; j < k; ++j) {
    const double own = shrinkage.own_share(model, masses[j], d);
    const double pull = std::pow(typical / volumes[j], 1 - shrinkage.volume_power);
    const double volume =
        volumes[j] * std::clamp(pull, 1 / shrinkage.most_pull, shrinkage.most_pull);
    scatters[j] = (own / masses[j] * scatters[j]) + ((1 - own) * volume * shape);
  }
  return scatters;
}

}  // namespace mixscout
