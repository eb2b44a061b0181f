// Negative binomial columns: counts of mean m and variance m + a m^2, where each component has its
// own dispersion a in each column. They are Poisson counts whose rate follows a gamma law of shape
// r = 1 / a. kernels/overdispersion.hpp has the E step.
#include <algorithm>

#include "base/covariance.hpp"
#include "base/gamma.hpp"
#include "base/require.hpp"
#include "model/draws.hpp"
#include "model/family.hpp"

namespace mixscout {
namespace {

/// At the least, a count below 10,000 is Poisson to within a percent of its variance.
constexpr double kLeastDispersion = 1e-6, kGreatestDispersion = 100;
constexpr double kStartingDispersion = 0.1;
/// The most that one step may change log r by.
constexpr double kLongestStep = 2;

/// The entries of Moments::averages for each column; see BlockDensity::is_overdispersed.
enum Average : std::uint8_t { kObserved, kSquare, kLogShape, kSlope, kInformation, kAverages };

double variance_of(const Moments& moments, Index column) {
  const auto own = moments.averages.segment(column * kAverages, kAverages);
  return (own[kSquare] / std::max(own[kObserved], 1e-9)) - std::pow(moments.mean[column], 2);
}

/// One Newton step on the likelihood, in log r. A starting partition has no derivatives, and gets
/// the dispersion that matches its variance.
double next_dispersion(const Moments& moments, Index column, double mean) {
  if (moments.averages.size() == 0) return kStartingDispersion;
  const auto own = moments.averages.segment(column * kAverages, kAverages);
  const double curvature = std::max(own[kInformation], std::abs(own[kSlope]) / kLongestStep);
  // A start just beyond Poisson, as the likelihood is flat below that.
  const double dispersion =
      curvature > 0 ? std::exp(-own[kLogShape] - (own[kSlope] / curvature))
                    : std::max(variance_of(moments, column) - mean, 0.1 * mean) / (mean * mean);
  return std::clamp(dispersion, kLeastDispersion, kGreatestDispersion);
}

class NegativeBinomial final : public FamilyRules {
 public:
  [[nodiscard]] std::vector<Domain> domains(const Mixture& /*blank*/) const override {
    return {{Values::counts}};
  }

  [[nodiscard]] Index n_parameters(const Mixture& /*blank*/, Index k, Index d) const override {
    return 2 * k * d;
  }

  void validate(const Mixture& mixture) const override {
    poisson_rules().validate(mixture);
    const auto dispersions = mixture.dispersions.array();
    require(dispersions.size() == mixture.means.size() &&
                (dispersions >= kLeastDispersion && dispersions <= kGreatestDispersion).all(),
            "the mixture needs a dispersion from ", kLeastDispersion, " to ", kGreatestDispersion,
            " for each mean");
  }

  [[nodiscard]] Density density(const Mixture& mixture, const Vector& /*rounding*/) const override {
    const Matrix excess = mixture.means.cwiseProduct(mixture.dispersions);  // m / r
    Density density = layout(mixture);
    density.form = DensityForm::linear;
    density.shapes = mixture.dispersions.cwiseInverse();
    density.factors = -excess.array().inverse().log1p();
    density.cell_offsets = -density.shapes.array() * excess.array().log1p();
    density.offsets = (density.cell_offsets - density.shapes.unaryExpr(&log_gamma)).rowwise().sum();
    return density;
  }

  [[nodiscard]] Density layout(const Mixture& blank) const override {
    Density density = FamilyRules::layout(blank);
    density.is_overdispersed = true;
    return density;
  }

  // That of a normal law, less 2 for each column as the tail is long beside a normal one.
  [[nodiscard]] Vector log_peaks(const Mixture& mixture,
                                 const Density& /*density*/) const override {
    return ((-0.5 * (2 * std::numbers::pi * variances(mixture).array()).log1p()) - 2)
        .rowwise()
        .sum();
  }

  void estimate(std::span<const Moments> moments, const Prior& prior,
                Mixture& mixture) const override {
    FamilyRules::estimate(moments, prior, mixture);
    mixture.dispersions = Matrix::NullaryExpr(
        mixture.n_components(), mixture.n_columns(),
        [&](Index j, Index a) { return next_dispersion(moments[j], a, mixture.means(j, a)); });
  }

  void place(Mixture& mixture, Index component, const Moments& moments,
             const Vector& floors) const override {
    FamilyRules::place(mixture, component, moments, floors);
    if (mixture.dispersions.size() == mixture.means.size()) return;
    mixture.dispersions.setConstant(mixture.n_components(), mixture.n_columns(),
                                    kStartingDispersion);
  }

  [[nodiscard]] Index n_averages(const Mixture& /*blank*/, Index d) const override {
    return kAverages * d;
  }

  // The information is a typical row's; only its being positive matters to the estimate.
  [[nodiscard]] Vector implied_averages(const Mixture& mixture, Index component) const override {
    Vector averages(kAverages * mixture.n_columns());
    for (Index a = 0; a < mixture.n_columns(); ++a) {
      const double mean = mixture.means(component, a);
      const double excess = mean * mixture.dispersions(component, a);
      averages.segment(a * kAverages, kAverages) << 1, mean * (1 + excess + mean),
          -std::log(mixture.dispersions(component, a)), 0, 0.5 * std::pow(excess / (1 + excess), 2);
    }
    return averages;
  }

  [[nodiscard]] Vector floors(const Mixture& blank, const Vector& variance_floors,
                              const Vector& least_positive) const override {
    return poisson_rules().floors(blank, variance_floors, least_positive);
  }

  [[nodiscard]] Matrix covariance(const Mixture& mixture, Index component) const override {
    return variances(mixture).row(component).transpose();
  }

  // The entropy of a normal law of the same variance, made finite for a column of zeros.
  [[nodiscard]] double own_log_density(const Mixture& /*mixture*/,
                                       const Moments& moments) const override {
    return -0.5 * sum_of_logs(Vector::NullaryExpr(moments.mean.size(), [&](Index a) {
      return std::max(variance_of(moments, a), moments.mean[a]) + (1. / 12);
    }));
  }

  [[nodiscard]] Vector outlier_widths(const Mixture& blank,
                                      const ColumnScales& scales) const override {
    return poisson_rules().outlier_widths(blank, scales);
  }

  [[nodiscard]] Matrix embedded(const Mixture& /*blank*/, const Matrix& rows,
                                const ColumnScales& scales) const override {
    return stabilised(rows, scales, [](double x) { return std::log1p(x); });
  }

  [[nodiscard]] Sampler sampler(const Mixture& mixture) const override {
    return [&](Index j, Random& random, double* row) {
      for (Index a = 0; a < mixture.n_columns(); ++a) {
        const double dispersion = mixture.dispersions(j, a);
        row[a] = draw_count(mixture.means(j, a) * dispersion * draw_gamma(1 / dispersion, random),
                            random);
      }
    };
  }

 private:
  static Matrix variances(const Mixture& mixture) {
    return mixture.means + mixture.means.cwiseAbs2().cwiseProduct(mixture.dispersions);
  }
};

}  // namespace

const FamilyRules& negative_binomial_rules() {
  static const NegativeBinomial rules;
  return rules;
}

}  // namespace mixscout
