#include "model/components.hpp"

#include <numbers>

#include "base/require.hpp"
#include "base/spread.hpp"
#include "model/family.hpp"

namespace mixscout {

void check_family_options(const MixtureOptions& options, Index /*n_columns*/) {
  require(options.family <= Family::exponential, "the family is unknown");
  if (options.family == Family::gaussian) return;
  require((options.start.means.array() >= 0).all(), "means_init must not be negative");
  require(options.start.precisions.empty(), "precisions_init is for the Gaussian family only");
  require(!options.noise, "noise is for the Gaussian family only");
}

Mixture blank_mixture(const MixtureOptions& options, CovarianceModel model) {
  Mixture blank;
  blank.family = options.family;
  blank.model = model;
  blank.equal_weights = options.equal_weights;
  return blank;
}

Mixture without_components(const Mixture& mixture) {
  Mixture blank;
  blank.family = mixture.family;
  blank.model = mixture.model;
  return blank;
}

bool has_covariances(const Mixture& blank) { return blank.family == Family::gaussian; }

bool is_elliptical(const Mixture& blank) { return blank.family == Family::gaussian; }

SurveyRequest survey_request(const Mixture& blank) { return {.family = blank.family}; }

Vector column_floors(const Mixture& blank, const Vector& variance_floors,
                     const Vector& least_positive) {
  if (blank.family == Family::gaussian) return variance_floors;
  if (blank.family == Family::poisson) return Vector::Constant(least_positive.size(), 1e-10);
  // A mean below the least positive time can only come from times rounded to 0.
  return (least_positive.array() > 0).select(0.25 * least_positive.cwiseMax(1e-120), 1e-12);
}

Vector outlier_widths(const Mixture& blank, const ColumnScales& scales) {
  Vector widths = std::sqrt(2 * std::numbers::pi) * scales.scale;
  if (blank.family == Family::poisson) widths.array() += 1;
  if (blank.family == Family::exponential) widths = widths.cwiseMax(scales.floor);
  return widths;
}

Matrix embedded(const Mixture& blank, const Matrix& rows, const ColumnScales& scales) {
  if (is_elliptical(blank)) {
    return (rows.rowwise() - scales.centre.transpose()) * scales.scale.cwiseInverse().asDiagonal();
  }
  const FamilyRules& rules = rules_of(blank.family);
  Matrix points(rows.rows(), rows.cols());
  for (Index a = 0; a < rows.cols(); ++a) {
    const double floor = scales.floor[a];
    const double centre = rules.stabilised(scales.centre[a] + floor);
    points.col(a) =
        rows.col(a).unaryExpr([&](double x) { return rules.stabilised(x + floor) - centre; });
  }
  return points;
}

Matrix embedded_means(const Mixture& mixture, const ColumnScales& scales) {
  return embedded(mixture, mixture.means, scales);
}

Density starting_density(const Mixture& blank, Matrix centres) {
  Density density;
  density.form = DensityForm::given;
  density.family = blank.family;
  density.classes = blank.classes;
  density.offsets = Vector::Zero(centres.rows());
  density.centres = std::move(centres);
  return density;
}

MomentOrder moment_order(const Mixture& blank) { return rules_of(blank.family).order(blank.model); }

bool allows_float32(const Mixture& mixture, const Density& density) {
  return rules_of(mixture.family).allows_float32(mixture, density);
}

Vector log_peaks(const Mixture& mixture, const Density& density) {
  return rules_of(mixture.family).log_peaks(density);
}

void estimate_components(std::span<const Moments> moments, const Prior& prior, Mixture& mixture) {
  mixture.means.resize(std::ssize(moments), moments[0].mean.size());
  for (Index j = 0; j < std::ssize(moments); ++j) mixture.means.row(j) = moments[j].mean;
  rules_of(mixture.family).estimate(moments, prior, mixture);
}

void place_component(Mixture& mixture, Index component, const Moments& moments,
                     const Vector& floors) {
  mixture.means.row(component) =
      has_covariances(mixture) ? moments.mean : moments.mean.cwiseMax(floors);
}

Moments implied_moments(const Mixture& mixture, Index component, double mass, MomentOrder order) {
  Moments moments{mass, 0, mixture.means.row(component), {}};
  if (order > MomentOrder::means) {
    moments.scatter = mass * in_form(rules_of(mixture.family).covariance(mixture, component),
                                     order == MomentOrder::diagonal);
  }
  return moments;
}

Vector component_variances(const Mixture& mixture, Index component) {
  return diagonal_of(rules_of(mixture.family).covariance(mixture, component));
}

double own_log_density(const Mixture& mixture, const Moments& moments) {
  return rules_of(mixture.family).fitness(moments.mean, moments.scatter);
}

Index parameters_per_component(const Mixture& mixture) {
  const Index d = mixture.n_columns();
  return d + (mixture.equal_weights ? 0 : 1) +
         (has_covariances(mixture)
              ? mixture.model.n_parameters(2, d) - mixture.model.n_parameters(1, d)
              : 0);
}

Moments extrapolated(const Moments& a, const Moments& b, const Moments& c, double u, double v,
                     double w) {
  Moments moments{(u * a.mass) + (v * b.mass) + (w * c.mass), c.labelled_mass,
                  c.mean + (u * (a.mean - c.mean)) + (v * (b.mean - c.mean)),
                  (u * a.scatter) + (v * b.scatter) + (w * c.scatter)};
  moments.mean_weight =
      c.mean_weight + (u * (a.mean_weight - c.mean_weight)) + (v * (b.mean_weight - c.mean_weight));
  moments.averages = c.averages;
  if (a.averages.size() == c.averages.size() && b.averages.size() == c.averages.size()) {
    moments.averages += (u * (a.averages - c.averages)) + (v * (b.averages - c.averages));
  }
  return moments;
}

}  // namespace mixscout
