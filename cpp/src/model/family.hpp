// What a family of components must say about itself. Only model/ includes this header; the rest of
// the library asks through components.hpp, which documents the functions of the same names.
#pragma once

#include <functional>
#include <numbers>
#include <span>

#include "base/random.hpp"
#include "model/components.hpp"

namespace mixscout {

/// Writes one row that is drawn from a component. It may be called from several threads.
using Sampler = std::function<void(Index component, Random& random, double* row)>;

/// Every mixture that a function receives is of this family. The defaults suit independent columns
/// whose only parameter is a positive mean.
class FamilyRules {
 public:
  virtual ~FamilyRules() = default;

  // The model.

  [[nodiscard]] virtual bool has_covariances(const Mixture& /*blank*/) const { return false; }
  [[nodiscard]] virtual bool is_elliptical() const { return false; }
  /// One for each column, or one for all.
  [[nodiscard]] virtual std::vector<Domain> domains(const Mixture& blank) const = 0;
  /// Of k components on d columns, without their weights.
  [[nodiscard]] virtual Index n_parameters(const Mixture& /*blank*/, Index k, Index d) const {
    return k * d;
  }
  /// Throws std::invalid_argument at what this family cannot take, beyond the common checks.
  virtual void check_options(const MixtureOptions& options, Index n_columns) const;
  virtual void validate(const Mixture& mixture) const;

  // The E step.

  /// The form, the factors and the offsets, without the weights. `rounding` is empty, or the
  /// variances of rounding errors over which the log densities are averaged.
  [[nodiscard]] virtual Density density(const Mixture& mixture, const Vector& rounding) const = 0;
  /// A density with no parameters, which only says what values each block holds.
  [[nodiscard]] virtual Density layout(const Mixture& blank) const;
  [[nodiscard]] virtual bool allows_float32(const Mixture& /*mixture*/,
                                            const Density& /*density*/) const {
    return false;
  }
  [[nodiscard]] virtual Vector log_peaks(const Mixture& mixture, const Density& density) const = 0;

  // The M step.

  /// The means are already those of the moments.
  virtual void estimate(std::span<const Moments> moments, const Prior& prior,
                        Mixture& mixture) const;
  virtual void place(Mixture& mixture, Index component, const Moments& moments,
                     const Vector& floors) const;
  /// The size of Moments::averages, for d columns.
  [[nodiscard]] virtual Index n_averages(const Mixture& /*blank*/, Index /*d*/) const { return 0; }
  /// The Moments::averages whose estimate is this component.
  [[nodiscard]] virtual Vector implied_averages(const Mixture& /*mixture*/,
                                                Index /*component*/) const {
    return {};
  }
  [[nodiscard]] virtual Vector floors(const Mixture& /*blank*/, const Vector& variance_floors,
                                      const Vector& /*least_positive*/) const {
    return variance_floors;
  }

  // The search.

  /// As Covariance reads it.
  [[nodiscard]] virtual Matrix covariance(const Mixture& mixture, Index component) const = 0;
  [[nodiscard]] virtual double own_log_density(const Mixture& mixture,
                                               const Moments& moments) const = 0;
  [[nodiscard]] virtual Vector outlier_widths(const Mixture& /*blank*/,
                                              const ColumnScales& scales) const {
    return std::sqrt(2 * std::numbers::pi) * scales.scale;
  }
  [[nodiscard]] virtual Matrix embedded(const Mixture& blank, const Matrix& rows,
                                        const ColumnScales& scales) const = 0;
  [[nodiscard]] virtual Matrix embedded_means(const Mixture& mixture,
                                              const ColumnScales& scales) const {
    return embedded(mixture, mixture.means, scales);
  }
  [[nodiscard]] virtual Vector embedded_blurs(const Mixture& /*blank*/, Index n_columns) const {
    return Vector::Zero(n_columns);
  }

  // What follows from the parameters.

  /// It may refer to the mixture.
  [[nodiscard]] virtual Sampler sampler(const Mixture& mixture) const = 0;
  /// `rest` holds the components given `n_given` columns, as if they were Gaussian. The given
  /// values lay at these squared distances from them.
  virtual void finish_conditioning(Mixture& /*rest*/, const Vector& /*distances*/,
                                   Index /*n_given*/) const {}
};

/// stabilise(value + floor), less the same of the column's centre.
Matrix stabilised(const Matrix& rows, const ColumnScales& scales, double (*stabilise)(double));

const FamilyRules& gaussian_rules();
const FamilyRules& poisson_rules();
const FamilyRules& exponential_rules();
const FamilyRules& student_rules();
const FamilyRules& negative_binomial_rules();
const FamilyRules& categorical_rules();
const FamilyRules& mixed_rules();

/// Throws std::invalid_argument if there is no such family.
const FamilyRules& rules_of(Family family);

}  // namespace mixscout
