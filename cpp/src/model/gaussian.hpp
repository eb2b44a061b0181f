// The Gaussian family, on which the Student family builds.
#pragma once

#include "base/ziggurat.hpp"
#include "model/family.hpp"

namespace mixscout {

class Gaussian : public FamilyRules {
 public:
  [[nodiscard]] bool has_covariances(const Mixture& /*blank*/) const override { return true; }
  [[nodiscard]] bool is_elliptical() const override { return true; }
  [[nodiscard]] std::vector<Domain> domains(const Mixture& /*blank*/) const override {
    return {{Values::real}};
  }
  [[nodiscard]] Index n_parameters(const Mixture& blank, Index k, Index d) const override {
    return (k * d) + blank.model.n_parameters(k, d);
  }
  void check_options(const MixtureOptions& /*options*/, Index /*n_columns*/) const override {}
  void validate(const Mixture& mixture) const override;

  [[nodiscard]] Density density(const Mixture& mixture, const Vector& rounding) const override {
    return quadratic_density(mixture, rounding, nullptr);
  }
  [[nodiscard]] bool allows_float32(const Mixture& mixture, const Density& density) const override;
  [[nodiscard]] Vector log_peaks(const Mixture& /*mixture*/,
                                 const Density& density) const override {
    return density.offsets;
  }

  void estimate(std::span<const Moments> moments, const Prior& prior,
                Mixture& mixture) const override;
  void place(Mixture& mixture, Index component, const Moments& moments,
             const Vector& /*floors*/) const override {
    mixture.means.row(component) = moments.mean;
  }

  [[nodiscard]] Matrix covariance(const Mixture& mixture, Index component) const override {
    return mixture.covariances[component];
  }
  [[nodiscard]] double own_log_density(const Mixture& mixture,
                                       const Moments& moments) const override;
  [[nodiscard]] Matrix embedded(const Mixture& blank, const Matrix& rows,
                                const ColumnScales& scales) const override;

  [[nodiscard]] Sampler sampler(const Mixture& mixture) const override;

 protected:
  /// Rounding errors add to a row's squared distance, on average. That goes into the offsets, or
  /// into `added_distances` if it is given.
  static Density quadratic_density(const Mixture& mixture, const Vector& rounding,
                                   Vector* added_distances);

  /// With factors, the deviations of the noise beside the loadings.
  static std::vector<Matrix> cholesky_factors(const Mixture& mixture);

  /// Writes mean + stretch * factor * (standard normal draws).
  void draw(const double* mean, const Matrix& factor, double stretch, Random& random,
            double* row) const;

 private:
  Ziggurat normal_;
};

}  // namespace mixscout
