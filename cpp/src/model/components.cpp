#include "model/components.hpp"

#include "base/covariance.hpp"
#include "base/low_rank.hpp"
#include "base/require.hpp"
#include "model/factors.hpp"
#include "model/family.hpp"

namespace mixscout {

void check_family_options(const MixtureOptions& options, Index n_columns) {
  const FamilyRules& rules = rules_of(options.family);
  require(options.columns.empty() || options.family == Family::categorical ||
              options.family == Family::mixed,
          "columns are for the categorical and mixed families only");
  rules.check_options(options, n_columns);
  if (const std::optional<Mixture>& earlier = options.start.mixture) {
    earlier->validate();
    require(earlier->family == options.family && earlier->columns == options.columns &&
                earlier->n_columns() == n_columns &&
                earlier->n_components() == options.n_components.value_or(earlier->n_components()),
            "the mixture to start from has another family, other columns or another size");
  }
  require(rules.is_elliptical() || options.start.precisions.empty(),
          "precisions_init is for the Gaussian and Student families only");
  for (const CovarianceModel model : options.covariance_models) {
    require(rules.is_elliptical() || !model.has_factors(),
            "factors are for the Gaussian and Student families only");
    require(!model.has_factors() || !options.fixed.holds_columns(),
            "fixed can hold only the weights of a model with factors");
    if (rules.is_elliptical())
      check_matrix_limit(options.n_components.value_or(1), n_columns, model);
    require(model.n_factors <= n_columns, "n_factors is ", model.n_factors, ", but X has only ",
            n_columns, " columns");
  }
  require(rules.is_elliptical() || !options.noise,
          "noise is for the Gaussian and Student families only");
}

Mixture blank_mixture(const MixtureOptions& options, CovarianceModel model) {
  Mixture blank;
  blank.family = options.family;
  blank.model = model;
  blank.equal_weights = options.equal_weights;
  blank.tails = options.tails;
  blank.columns = options.columns;
  return blank;
}

Mixture without_components(const Mixture& mixture) {
  Mixture blank;
  blank.family = mixture.family;
  blank.model = mixture.model;
  blank.tails = mixture.tails;
  blank.columns = mixture.columns;
  return blank;
}

Mixture robust_component(const Vector& centre, const Vector& variances) {
  Mixture one;
  one.family = Family::student;
  one.model = CovarianceModel::parse("VVI");
  one.tails.fixed = static_cast<double>(centre.size());
  one.degrees_of_freedom = Vector{{*one.tails.fixed}};
  one.weights = Vector::Ones(1);
  one.means = centre.transpose();
  one.covariances = {variances};
  return one;
}

bool has_covariances(const Mixture& blank) { return rules_of(blank.family).has_covariances(blank); }

bool is_elliptical(const Mixture& blank) {
  if (blank.columns.empty()) return rules_of(blank.family).is_elliptical();
  return std::ranges::all_of(blank.columns,
                             [](Column column) { return rules_of(column.family).is_elliptical(); });
}

SurveyRequest survey_request(const Mixture& blank) {
  return {.domains = rules_of(blank.family).domains(blank)};
}

Vector column_floors(const Mixture& blank, const Vector& variance_floors,
                     const Vector& least_positive) {
  return rules_of(blank.family).floors(blank, variance_floors, least_positive);
}

Vector outlier_widths(const Mixture& blank, const ColumnScales& scales) {
  return rules_of(blank.family).outlier_widths(blank, scales);
}

Matrix embedded(const Mixture& blank, const Matrix& rows, const ColumnScales& scales) {
  return rules_of(blank.family).embedded(blank, rows, scales);
}

Matrix embedded_means(const Mixture& mixture, const ColumnScales& scales) {
  return rules_of(mixture.family).embedded_means(mixture, scales);
}

Vector embedded_blurs(const Mixture& blank, Index n_columns) {
  return rules_of(blank.family).embedded_blurs(blank, n_columns);
}

std::vector<Index> joint_columns(const Mixture& blank, Index d) {
  if (blank.columns.empty()) return first_indices(is_elliptical(blank) ? d : 0);
  std::vector<Index> joint = first_indices(d);
  std::erase_if(joint, [&](Index a) { return !rules_of(blank.columns[a].family).is_elliptical(); });
  return joint;
}

Density starting_density(const Mixture& blank, Matrix centres) {
  Density density = rules_of(blank.family).layout(blank);
  density.form = DensityForm::given;
  for (BlockDensity& block : density.further_blocks) block.form = DensityForm::given;
  density.classes = blank.classes;
  density.offsets = Vector::Zero(centres.rows());
  density.is_sketched = is_sketched(blank.model, centres.cols());
  if (density.is_sketched) density.probes = probes_of(blank);
  density.centres = std::move(centres);
  return density;
}

MomentOrder moment_order(const Mixture& blank) {
  if (!has_covariances(blank)) return MomentOrder::means;
  return blank.model.is_diagonal() ? MomentOrder::diagonal : MomentOrder::full;
}

bool allows_float32(const Mixture& mixture, const Density& density) {
  return rules_of(mixture.family).allows_float32(mixture, density);
}

Vector log_peaks(const Mixture& mixture, const Density& density) {
  return rules_of(mixture.family).log_peaks(mixture, density);
}

void estimate_components(std::span<const Moments> moments, const Prior& prior, Mixture& mixture) {
  mixture.means.resize(std::ssize(moments), moments[0].mean.size());
  for (Index j = 0; j < std::ssize(moments); ++j) mixture.means.row(j) = moments[j].mean;
  rules_of(mixture.family).estimate(moments, prior, mixture);
}

void place_component(Mixture& mixture, Index component, const Moments& moments,
                     const Vector& floors) {
  rules_of(mixture.family).place(mixture, component, moments, floors);
}

Moments implied_moments(const Mixture& mixture, Index component, double mass, MomentOrder order) {
  Moments moments{mass, 0, mixture.means.row(component), {}};
  moments.averages = rules_of(mixture.family).implied_averages(mixture, component);
  if (order == MomentOrder::full && is_sketched(mixture.model, mixture.n_columns())) {
    const Matrix& covariance = mixture.covariances[component];
    moments.probes = probes_of(covariance);
    moments.products = mass * LowRank(covariance).times(moments.probes);
    order = MomentOrder::diagonal;
  }
  if (order > MomentOrder::means) {
    moments.scatter =
        mass *
        Covariance(rules_of(mixture.family).covariance(mixture, component)).in_form(form_of(order));
  }
  return moments;
}

Mixture refitted(const Mixture& earlier, Mixture blank) {
  // So many rows that no family's prior counts.
  constexpr double kMass = 1e18;
  std::vector<Moments> moments;
  for (Index j = 0; j < earlier.n_components(); ++j) {
    const double mass = kMass * std::max(earlier.weights[j], 1e-6);
    moments.push_back(implied_moments(earlier, j, mass, moment_order(blank)));
  }
  blank.weights =
      blank.equal_weights ? Vector(Vector::Ones(earlier.n_components())) : earlier.weights;
  // The estimate of factors is iterative, and these are its limit.
  if (blank.model.has_factors()) blank.covariances = earlier.covariances;
  estimate_components(moments, {.floor = Vector::Zero(earlier.n_columns())}, blank);
  return blank;
}

Vector component_variances(const Mixture& mixture, Index component) {
  return Covariance(rules_of(mixture.family).covariance(mixture, component)).variances();
}

double own_log_density(const Mixture& mixture, const Moments& moments) {
  return rules_of(mixture.family).own_log_density(mixture, moments);
}

Index parameters_per_component(const Mixture& mixture) {
  const Index d = mixture.n_columns();
  const FamilyRules& rules = rules_of(mixture.family);
  return rules.n_parameters(mixture, 2, d) - rules.n_parameters(mixture, 1, d) +
         (mixture.equal_weights ? 0 : 1);
}

Moments extrapolated(const Moments& a, const Moments& b, const Moments& c, double u, double v,
                     double w) {
  Moments moments{(u * a.mass) + (v * b.mass) + (w * c.mass), c.labelled_mass,
                  c.mean + (u * (a.mean - c.mean)) + (v * (b.mean - c.mean)),
                  (u * a.scatter) + (v * b.scatter) + (w * c.scatter)};
  moments.mean_weight =
      c.mean_weight + (u * (a.mean_weight - c.mean_weight)) + (v * (b.mean_weight - c.mean_weight));
  if (c.probes.size() > 0) {
    // Sketches along different probes cannot be combined, so the last covariance stays.
    const double growth = moments.mass / std::max(c.mass, 1e-300);
    moments.scatter = growth * c.scatter;
    moments.probes = c.probes;
    moments.products = growth * c.products;
  }
  moments.averages = c.averages;
  if (a.averages.size() == c.averages.size() && b.averages.size() == c.averages.size()) {
    moments.averages += (u * (a.averages - c.averages)) + (v * (b.averages - c.averages));
  }
  return moments;
}

}  // namespace mixscout
