// Student t components: Gaussian ones whose rows each have a precision of their own, drawn from a
// gamma law. kernels/heavy_tails.hpp has the E step.
#include <algorithm>

#include "base/gamma.hpp"
#include "base/require.hpp"
#include "engine/packed_density.hpp"
#include "mixscout/limits.hpp"
#include "model/draws.hpp"
#include "model/gaussian.hpp"

namespace mixscout {
namespace {

/// Where estimates start: heavy enough that far rows do little harm, and a few steps from any
/// value.
constexpr double kStartingFreedom = 8;
/// Below this the law has no mean.
constexpr double kLeastEstimate = 1;
/// A million rows cannot tell this from the normal law in one column.
constexpr double kGreatestEstimate = 200;
/// The most that one step may multiply or divide an estimate by.
constexpr double kLongestStep = 3;

/// The entries of Moments::averages; see BlockDensity::degrees_of_freedom.
enum Average : std::uint8_t { kReciprocal, kSlope, kInformation, kAverages };

void check_tails(const Tails& tails) {
  const double fixed = tails.fixed.value_or(kStartingFreedom);
  require(fixed >= kMinDegreesOfFreedom && fixed <= kMaxDegreesOfFreedom, "df must be from ",
          kMinDegreesOfFreedom, " to ", kMaxDegreesOfFreedom, ", not ", fixed);
}

/// One Newton step on the likelihood, in 1 / v. EM's own update, which treats the precisions as
/// known, needs hundreds of steps. Where the observed information is small or negative the expected
/// information takes its place (Lange, Little and Taylor, 1989).
double next_freedom(const Vector& averages, Index n_columns) {
  const double v = 1 / std::clamp(averages[kReciprocal], 1 / kGreatestEstimate, 1 / kLeastEstimate);
  const auto d = static_cast<double>(n_columns);
  const double expected = v * v * v * v *
                          ((0.25 * (trigamma(v / 2) - trigamma((v + d) / 2))) -
                           (d * (v + d + 4) / (2 * v * (v + d) * (v + d + 2))));
  const double step = averages[kSlope] / std::max(averages[kInformation], expected);
  const double reciprocal = std::clamp((1 / v) + step, 1 / (v * kLongestStep), kLongestStep / v);
  return std::clamp(1 / reciprocal, kLeastEstimate, kGreatestEstimate);
}

Vector estimate_freedoms(std::span<const Moments> moments, const Tails& tails) {
  Vector freedoms = Vector::Constant(std::ssize(moments), tails.fixed.value_or(kStartingFreedom));
  if (tails.fixed) return freedoms;
  const Index d = moments[0].mean.size();
  Vector sums = Vector::Zero(kAverages);
  double mass = 0;
  for (Index j = 0; j < freedoms.size(); ++j) {
    // The moments of a starting partition say nothing of the tails.
    if (moments[j].averages.size() != kAverages) continue;
    if (!tails.shared) freedoms[j] = next_freedom(moments[j].averages, d);
    sums += moments[j].mass * moments[j].averages;
    mass += moments[j].mass;
  }
  if (tails.shared && mass > 0) freedoms.setConstant(next_freedom(sums / mass, d));
  return freedoms;
}

class Student final : public Gaussian {
 public:
  [[nodiscard]] Index n_parameters(const Mixture& blank, Index k, Index d) const override {
    const Index n_freedoms = blank.tails.shared ? 1 : k;
    return Gaussian::n_parameters(blank, k, d) + (blank.tails.fixed ? 0 : n_freedoms);
  }

  void check_options(const MixtureOptions& options, Index /*n_columns*/) const override {
    check_tails(options.tails);
  }

  void validate(const Mixture& mixture) const override {
    Gaussian::validate(mixture);
    check_tails(mixture.tails);
    const auto freedoms = mixture.degrees_of_freedom.array();
    require(freedoms.size() == mixture.n_components() &&
                (freedoms >= kMinDegreesOfFreedom && freedoms <= kMaxDegreesOfFreedom).all(),
            "the mixture needs degrees of freedom from ", kMinDegreesOfFreedom, " to ",
            kMaxDegreesOfFreedom, " for each component");
  }

  [[nodiscard]] Density density(const Mixture& mixture, const Vector& rounding) const override {
    Vector added_distances(mixture.n_components());
    Density density = quadratic_density(mixture, rounding, &added_distances);
    density.degrees_of_freedom = mixture.degrees_of_freedom;
    density.added_distances = std::move(added_distances);
    return density;
  }

  // The rounding error of log(1 + q / v) is multiplied by v.
  [[nodiscard]] bool allows_float32(const Mixture& mixture, const Density& density) const override {
    return mixture.degrees_of_freedom.maxCoeff() <= kGreatestEstimate &&
           Gaussian::allows_float32(mixture, density);
  }

  [[nodiscard]] Vector log_peaks(const Mixture& mixture, const Density& density) const override {
    return density.offsets + mixture.degrees_of_freedom.unaryExpr(
                                 [&](double v) { return log_peak_ratio(v, mixture.n_columns()); });
  }

  // Parameter-expanded EM (Liu, Rubin and Wu, 1998): a scatter is divided by the mean of its rows'
  // precisions. That mean is 1 at the optimum, which is thus the same, but is reached much sooner.
  void estimate(std::span<const Moments> moments, const Prior& prior,
                Mixture& mixture) const override {
    mixture.degrees_of_freedom = estimate_freedoms(moments, mixture.tails);
    double precisions = 0;
    double total = 0;
    for (Index j = 0; j < std::ssize(moments); ++j) {
      total += moments[j].mass * mixture.degrees_of_freedom[j];
      precisions += moments[j].mass * mixture.degrees_of_freedom[j] * moments[j].mean_weight;
    }
    const bool has_one_volume = mixture.model.volume == Constraint::equal;
    std::vector<Moments> expanded(moments.begin(), moments.end());
    for (Moments& own : expanded) {
      const double divisor = std::max(has_one_volume ? precisions / total : own.mean_weight, 1e-3);
      own.scatter /= divisor;
      own.products /= divisor;
    }
    Gaussian::estimate(expanded, prior, mixture);
  }

  void place(Mixture& mixture, Index component, const Moments& moments,
             const Vector& floors) const override {
    Gaussian::place(mixture, component, moments, floors);
    if (mixture.degrees_of_freedom.size() == mixture.n_components()) return;
    mixture.degrees_of_freedom.setConstant(mixture.n_components(),
                                           mixture.tails.fixed.value_or(kStartingFreedom));
  }

  [[nodiscard]] Index n_averages(const Mixture& /*blank*/, Index /*d*/) const override {
    return kAverages;
  }

  [[nodiscard]] Vector implied_averages(const Mixture& mixture, Index component) const override {
    return Vector::Unit(kAverages, kReciprocal) / mixture.degrees_of_freedom[component];
  }

  [[nodiscard]] Sampler sampler(const Mixture& mixture) const override {
    return [&, factors = cholesky_factors(mixture)](Index j, Random& random, double* row) {
      const double shape = mixture.degrees_of_freedom[j] / 2;
      const double stretch = std::sqrt(shape / draw_gamma(shape, random));
      draw(&mixture.means(j, 0), factors[j], stretch, random, row);
    };
  }

  // Each given column adds a degree of freedom, and a far row widens what is left.
  void finish_conditioning(Mixture& rest, const Vector& distances, Index n_given) const override {
    for (Index j = 0; j < rest.n_components(); ++j) {
      double& v = rest.degrees_of_freedom[j];
      scale_covariance(rest.covariances[j],
                       (v + distances[j]) / (v + static_cast<double>(n_given)));
      v = std::min(v + static_cast<double>(n_given), kMaxDegreesOfFreedom);
    }
    if (rest.tails.fixed) rest.tails.fixed = rest.degrees_of_freedom[0];
    rest.model.volume = Constraint::variable;
    if (rest.model.has_factors()) rest.model.orientation = Constraint::variable;
  }
};

}  // namespace

const FamilyRules& student_rules() {
  static const Student rules;
  return rules;
}

}  // namespace mixscout
