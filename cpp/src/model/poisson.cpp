#include <numbers>

#include "base/require.hpp"
#include "engine/packed_density.hpp"
#include "mixscout/limits.hpp"
#include "model/family.hpp"

namespace mixscout {
namespace {

/// By inversion for small rates, and otherwise by Hoermann's transformed rejection (1993).
double draw_count(double rate, Random& random) {
  if (rate < 10) {
    double term = std::exp(-rate);
    double left = random.uniform() - term;
    int count = 0;
    while (left > 0 && term > 0) {
      term *= rate / ++count;
      left -= term;
    }
    return count;
  }
  const double b = 0.931 + (2.53 * std::sqrt(rate));
  const double a = -0.059 + (0.02483 * b);
  for (;;) {
    const double u = random.uniform() - 0.5;
    const double v = random.uniform();
    const double edge = 0.5 - std::abs(u);
    const double count = std::floor((((2 * a / edge) + b) * u) + rate + 0.43);
    if (edge >= 0.07 && v <= 0.9277 - (3.6224 / (b - 2))) return count;
    if (count < 0 || (edge < 0.013 && v > edge)) continue;
    const double hat = (1.1239 + (1.1328 / (b - 3.4))) / ((a / (edge * edge)) + b);
    if (std::log(v * hat) <= (count * std::log(rate)) - rate - log_factorial(count)) return count;
  }
}

class Poisson final : public FamilyRules {
 public:
  [[nodiscard]] std::vector<Domain> domains(const Mixture& /*blank*/) const override {
    return {{Values::counts}};
  }

  void validate(const Mixture& mixture) const override {
    FamilyRules::validate(mixture);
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
    density.factors = mixture.means.array().log();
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
    return mixture.means.row(component).transpose();
  }

  [[nodiscard]] double own_log_density(const Mixture& /*mixture*/,
                                       const Moments& moments) const override {
    return (moments.mean.array() * moments.mean.array().log()).sum();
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
