#include <numbers>

#include "base/require.hpp"
#include "mixscout/limits.hpp"
#include "model/draws.hpp"
#include "model/family.hpp"

namespace mixscout {
namespace {

/// A known rate may be 0, as in a zero-inflated model. Where that has no logarithm or reciprocal,
/// this stands for it.
constexpr double kNoRate = 1e-100;

class Poisson final : public FamilyRules {
 public:
  [[nodiscard]] std::vector<Domain> domains(const Mixture& /*blank*/) const override {
    return {{Values::counts}};
  }

  void validate(const Mixture& mixture) const override {
    Mixture positive = mixture;
    for (Index j = 0; j < std::min(std::ssize(mixture.known), mixture.n_components()); ++j) {
      if (mixture.known[j].mean.size() == 0) continue;
      positive.means.row(j) =
          (mixture.means.row(j).array() == 0).select(kNoRate, mixture.means.row(j));
    }
    FamilyRules::validate(positive);
    require(is_moderate(mixture.means, 2 * kMaxCount), "the mixture's rates are too large");
  }

  [[nodiscard]] Vector floors(const Mixture& /*blank*/, const Vector& /*variance_floors*/,
                              const Vector& least_positive) const override {
    return Vector::Constant(least_positive.size(), 1e-10);
  }

  [[nodiscard]] Vector outlier_widths(const Mixture& blank,
                                      const ColumnScales& scales) const override {
    return FamilyRules::outlier_widths(blank, scales).array() + 1;
  }

  [[nodiscard]] Density density(const Mixture& mixture, const Vector& /*rounding*/) const override {
    Density density = layout(mixture);
    density.form = DensityForm::linear;
    density.factors = mixture.means.array().max(kNoRate).log();
    density.cell_offsets = -mixture.means;
    density.offsets = density.cell_offsets.rowwise().sum();
    return density;
  }

  [[nodiscard]] bool allows_float32(const Mixture& /*mixture*/,
                                    const Density& density) const override {
    return density.offsets.minCoeff() > -200;
  }

  [[nodiscard]] Vector log_peaks(const Mixture& mixture,
                                 const Density& /*density*/) const override {
    return -0.5 * (1 + (2 * std::numbers::pi * mixture.means.array())).log().rowwise().sum();
  }

  [[nodiscard]] Matrix covariance(const Mixture& mixture, Index component) const override {
    return mixture.means.row(component).transpose().cwiseMax(kNoRate);
  }

  [[nodiscard]] double own_log_density(const Mixture& /*mixture*/,
                                       const Moments& moments) const override {
    return (moments.mean.array() * moments.mean.array().max(kNoRate).log()).sum();
  }

  [[nodiscard]] Matrix embedded(const Mixture& /*blank*/, const Matrix& rows,
                                const ColumnScales& scales) const override {
    return stabilised(rows, scales, [](double x) { return std::sqrt(x); });
  }

  [[nodiscard]] Sampler sampler(const Mixture& mixture) const override {
    return [&](Index j, Random& random, double* row) {
      for (Index a = 0; a < mixture.n_columns(); ++a)
        row[a] = draw_count(mixture.means(j, a), random);
    };
  }
};

}  // namespace

const FamilyRules& poisson_rules() {
  static const Poisson rules;
  return rules;
}

}  // namespace mixscout
