#include "em/squarem.hpp"

#include <algorithm>
#include <cmath>

#include "base/covariance.hpp"

namespace mixscout {
namespace {

/// A mass or a variance may fall to this share of its last value.
constexpr double kLeastShare = 0.1;

}  // namespace

Extrapolation::Extrapolation(const Statistics& first, const Statistics& second, const Fit& third)
    : first_(first), second_(second), third_(third.statistics) {
  // Both in the metric of the Fisher information of the masses and means.
  double velocity = 0;
  double curvature = 0;
  for (Index j = 0; j < third.k(); ++j) {
    const Moments &a = first_.components[j], &b = second_.components[j], &c = third_.components[j];
    const double mass = std::max(c.mass, 1e-3);
    const Vector scale = mass * component_variances(third.mixture, j).cwiseInverse();
    velocity += (std::pow(b.mass - a.mass, 2) / mass) + (b.mean - a.mean).cwiseAbs2().dot(scale);
    curvature += (std::pow(c.mass - (2 * b.mass) + a.mass, 2) / mass) +
                 (c.mean - (2 * b.mean) + a.mean).cwiseAbs2().dot(scale);
  }
  length_ = curvature > 0 ? std::sqrt(velocity / curvature) : 1;
}

std::optional<Statistics> Extrapolation::at(double length) const {
  const double u = (1 - length) * (1 - length), v = 2 * length * (1 - length), w = length * length;
  Statistics result = third_;
  result.background_mass = std::max(
      kLeastShare * third_.background_mass,
      (u * first_.background_mass) + (v * second_.background_mass) + (w * third_.background_mass));
  for (std::size_t j = 0; j < result.components.size(); ++j) {
    const Moments& last = third_.components[j];
    Moments& moments = result.components[j];
    moments = extrapolated(first_.components[j], second_.components[j], last, u, v, w);
    if (moments.mass < kLeastShare * last.mass ||
        (last.scatter.size() > 0 && (Covariance(moments.scatter).variances().array() <
                                     kLeastShare * Covariance(last.scatter).variances().array())
                                        .any())) {
      return {};
    }
  }
  return result;
}

}  // namespace mixscout
