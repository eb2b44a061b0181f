#include <numbers>

#include "engine/packed_density.hpp"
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
  [[nodiscard]] Density density(const Mixture& mixture, const Vector& /*rounding*/) const override {
    Density density;
    density.form = DensityForm::linear;
    density.factors = mixture.means.array().log();
    density.offsets = -mixture.means.rowwise().sum();
    return density;
  }

  [[nodiscard]] bool allows_float32(const Mixture& /*mixture*/,
                                    const Density& density) const override {
    return density.offsets.minCoeff() > -200;
  }

  [[nodiscard]] Vector log_peaks(const Density& density) const override {
    return -0.5 * (1 + (2 * std::numbers::pi * density.centres.array())).log().rowwise().sum();
  }

  [[nodiscard]] Matrix covariance(const Mixture& mixture, Index component) const override {
    return mixture.means.row(component).transpose();
  }

  [[nodiscard]] double fitness(const Vector& mean, const Matrix& /*covariance*/) const override {
    return (mean.array() * mean.array().log()).sum();
  }

  [[nodiscard]] double stabilised(double value) const override { return std::sqrt(value); }

  void draw(const double* mean, const Matrix& factor, Random& random, double* row) const override {
    for (Index a = 0; a < factor.rows(); ++a) row[a] = draw_count(mean[a], random);
  }
};

}  // namespace

const FamilyRules& poisson_rules() {
  static const Poisson rules;
  return rules;
}

}  // namespace mixscout
