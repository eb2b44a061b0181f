#include "base/covariance.hpp"
#include "model/family.hpp"

namespace mixscout {
namespace {

class Exponential final : public FamilyRules {
 public:
  [[nodiscard]] std::vector<Domain> domains(const Mixture& /*blank*/) const override {
    return {{Values::times}};
  }

  // A mean below the resolution can only come from times rounded to 0.
  [[nodiscard]] Vector floors(const Mixture& /*blank*/, const Vector& /*variance_floors*/,
                              const Vector& resolution) const override {
    return (resolution.array() > 0).select(0.25 * resolution.cwiseMax(1e-120), 1e-12);
  }

  [[nodiscard]] Vector outlier_widths(const Mixture& blank,
                                      const ColumnScales& scales) const override {
    return FamilyRules::outlier_widths(blank, scales).cwiseMax(scales.floor);
  }

  /// Times rounded to a step h are geometric, with P(x) / h = (1 + h / mean)^(-x / h) / (mean + h).
  /// That tends to the exponential density as h does to 0, and has the same estimate, but it cannot
  /// gain by a spike at 0. `floors` are h / 4.
  [[nodiscard]] Density density(const Mixture& mixture, const Vector& floors) const override {
    Density density = layout(mixture);
    density.form = DensityForm::linear;
    density.factors = -mixture.means.cwiseInverse();
    Matrix widths = mixture.means;
    for (Index a = 0; a < floors.size(); ++a) {
      const double step = 4 * floors[a];
      if (step == 0) continue;
      density.factors.col(a) = (step / widths.col(a).array()).log1p() / -step;
      widths.col(a).array() += step;
    }
    density.cell_offsets = -widths.array().log();
    density.offsets = density.cell_offsets.rowwise().sum();
    return density;
  }

  [[nodiscard]] bool allows_float32(const Mixture& mixture,
                                    const Density& /*density*/) const override {
    return mixture.means.minCoeff() > 1e-9 && mixture.means.maxCoeff() < 1e7;
  }

  [[nodiscard]] Vector log_peaks(const Mixture& mixture, const Density& density) const override {
    // Twice the mean's exponent, since the tail is long beside a Gaussian's.
    return density.offsets.array() - (2 * static_cast<double>(mixture.n_columns()));
  }

  [[nodiscard]] Matrix covariance(const Mixture& mixture, Index component) const override {
    return mixture.means.row(component).cwiseAbs2().transpose();
  }

  [[nodiscard]] double own_log_density(const Mixture& /*mixture*/,
                                       const Moments& moments) const override {
    return -sum_of_logs(moments.mean);
  }

  [[nodiscard]] Matrix embedded(const Mixture& /*blank*/, const Matrix& rows,
                                const ColumnScales& scales) const override {
    return stabilised(rows, scales, [](double x) { return std::log(x); });
  }

  [[nodiscard]] Sampler sampler(const Mixture& mixture) const override {
    return [&](Index j, Random& random, double* row) {
      for (Index a = 0; a < mixture.n_columns(); ++a)
        row[a] = mixture.means(j, a) * random.exponential();
    };
  }
};

}  // namespace

const FamilyRules& exponential_rules() {
  static const Exponential rules;
  return rules;
}

}  // namespace mixscout
