// What the shared loop and search need to know of a family. A new family is one more of these.
#pragma once

#include <span>

#include "base/random.hpp"
#include "mixscout/pass.hpp"
#include "model/covariance_estimate.hpp"

namespace mixscout {

class FamilyRules {
 public:
  virtual ~FamilyRules() = default;

  [[nodiscard]] virtual MomentOrder order(CovarianceModel /*model*/) const {
    return MomentOrder::means;
  }

  /// Sets the components' parameters. The means are already those of the moments.
  virtual void estimate(std::span<const Moments> /*moments*/, const Prior& prior,
                        Mixture& mixture) const {
    for (auto mean : mixture.means.rowwise()) mean = mean.cwiseMax(prior.floor.transpose());
  }

  /// The components' densities, without their weights. `rounding` is empty, or the variances of
  /// rounding errors over which the log densities are averaged.
  [[nodiscard]] virtual Density density(const Mixture& mixture, const Vector& rounding) const = 0;

  /// See Density::allows_float32.
  [[nodiscard]] virtual bool allows_float32(const Mixture& mixture,
                                            const Density& density) const = 0;

  /// Each component's log density at its mean.
  [[nodiscard]] virtual Vector log_peaks(const Density& density) const = 0;

  /// A spread; see spread.hpp.
  [[nodiscard]] virtual Matrix covariance(const Mixture& mixture, Index component) const = 0;

  /// The mean log density of a component's own rows, up to terms that a merge leaves unchanged.
  /// `covariance` is that of the rows.
  [[nodiscard]] virtual double fitness(const Vector& mean, const Matrix& covariance) const = 0;

  /// A scale on which components are about equally wide, for seeding and cutting.
  [[nodiscard]] virtual double stabilised(double value) const { return value; }

  /// Writes one row. `factor` is the Cholesky factor of the component's covariance.
  virtual void draw(const double* mean, const Matrix& factor, Random& random,
                    double* row) const = 0;
};

const FamilyRules& gaussian_rules();
const FamilyRules& poisson_rules();
const FamilyRules& exponential_rules();

inline const FamilyRules& rules_of(Family family) {
  if (family == Family::gaussian) return gaussian_rules();
  return family == Family::poisson ? poisson_rules() : exponential_rules();
}

}  // namespace mixscout
