#include "em/objective.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "base/covariance.hpp"
#include "base/require.hpp"
#include "model/known.hpp"

namespace mixscout {
namespace {

/// Soft masses fall a little short of whole rows.
constexpr double kMassSlack = 0.25;

bool is_last_of_class(const Labels& classes, Index j) {
  return classes.size() > 0 && classes[j] != kNoLabel &&
         (classes.array() == classes[j]).count() == 1;
}

double parameter_penalty(const RowSet& rows, const Objective& objective) {
  return criterion_value(objective.criterion, 0, 0, 1, std::max(rows.weight(), 2.0));
}

/// The parameters of shape and orientation that each component has to itself.
double own_shape_parameters(CovarianceModel model, Index d) {
  model.volume = Constraint::equal;
  return d == 0 ? 0 : static_cast<double>(model.n_parameters(2, d) - model.n_parameters(1, d));
}

/// What a component of this mass saves of its penalty under shrinkage. The part of its shape that
/// is its own pays only what it gains by chance, as in AIC: a shape makes no new cluster.
double shrinkage_rebate(const RowSet& rows, const Objective& objective, const Mixture& mixture,
                        double mass) {
  const std::optional<Shrinkage>& shrinkage = objective.prior.shrinkage;
  if (!shrinkage) return 0;
  const Index d = std::ssize(joint_columns(mixture, objective.prior.floor.size()));
  const double penalty = parameter_penalty(rows, objective);
  const double own = shrinkage->own_share(mixture.model, mass, d);
  const Index n_correlated = shrinkage->n_correlated(d);
  return (own_shape_parameters(mixture.model, d) * penalty) -
         (own_shape_parameters(mixture.model, n_correlated) * 2 * own) -
         (shrinkage->surcharge * static_cast<double>(n_correlated) * penalty);
}

/// The shape that shrunk covariances are drawn toward costs what a shared one does.
double common_shape_penalty(const RowSet& rows, const Objective& objective,
                            const Mixture& mixture) {
  const std::optional<Shrinkage>& shrinkage = objective.prior.shrinkage;
  if (!shrinkage) return 0;
  const Index d = std::ssize(joint_columns(mixture, objective.prior.floor.size()));
  return parameter_penalty(rows, objective) * own_shape_parameters(mixture.model, d);
}

}  // namespace

double criterion_value(Criterion criterion, double log_likelihood, double uncertainty,
                       Index n_parameters, double n_rows) {
  require(n_rows > 0, "a criterion needs rows of positive weight");
  const double per_parameter = criterion == Criterion::aic ? 2 : std::log(n_rows);
  return (-2 * log_likelihood) + (per_parameter * static_cast<double>(n_parameters)) +
         (criterion == Criterion::icl ? 2 * uncertainty : 0);
}

Objective Objective::local() const {
  return {.criterion = criterion,
          .prior = prior,
          .collapse_scales = collapse_scales,
          .negligible = negligible};
}

void evaluate(const RowSet& rows, const Objective& objective, Fit& fit) {
  const Statistics& statistics = fit.statistics;
  fit.score =
      criterion_value(objective.criterion, statistics.log_likelihood, statistics.uncertainty, 0,
                      rows.weight()) +
      (parameter_penalty(rows, objective) * static_cast<double>(fit.mixture.n_parameters()));
  for (const double weight : fit.mixture.weights)
    fit.score -= shrinkage_rebate(rows, objective, fit.mixture, weight * rows.weight());
  fit.score += common_shape_penalty(rows, objective, fit.mixture);
  fit.is_admissible = std::isfinite(fit.score) &&
                      undersized(rows, objective, fit.mixture, statistics).empty() &&
                      !has_collapsed(objective, fit.mixture);
}

double component_penalty(const RowSet& rows, const Objective& objective, const Mixture& mixture) {
  const auto count = static_cast<double>(parameters_per_component(mixture));
  const double mass = rows.weight() / static_cast<double>(mixture.n_components());
  // Two halves take the place of a whole.
  return 0.5 * ((parameter_penalty(rows, objective) * count) -
                (2 * shrinkage_rebate(rows, objective, mixture, mass)) +
                shrinkage_rebate(rows, objective, mixture, 2 * mass));
}

double estimable_mass(const Objective& objective, const Mixture& blank) {
  if (!has_covariances(blank) || blank.model.is_shared()) return 1;
  const bool has_own_matrix = !blank.model.is_diagonal() && !blank.model.is_proportional();
  const Prior& prior = objective.prior;
  const Index rank = blank.model.has_factors() ? blank.model.n_factors + 1 : prior.floor.size();
  return has_own_matrix && !prior.automatic ? static_cast<double>(rank) + 1 : 2;
}

double least_mass(const RowSet& rows, const Objective& objective, const Mixture& blank) {
  using enum LeastSize::Rule;
  const LeastSize& size = objective.least_size;
  const double n = rows.weight();
  switch (size.rule) {
    case none:
      return 0;
    case stated:
      return std::max(1.0, size.rows * rows.sampling_rate());
    case book:
      return (static_cast<double>(objective.prior.floor.size()) + 1) * std::pow(n, 0.25);
    case estimable:
      return estimable_mass(objective, blank);
    case few_rows:
    case over_chance:
      break;
  }
  const double clump = size.rule == few_rows ? 5 : std::clamp(n / 50, 5.0, 8.0);
  // A quarter of an equal share always counts.
  const double quarter = n / (4 * static_cast<double>(std::max<Index>(size.least_k, 2)));
  // With k free, pairs of rows would always pay.
  const double fewest = size.rule == over_chance ? std::min(3.0, n / 2) : 0;
  return std::max({estimable_mass(objective, blank), fewest, std::min(clump, quarter)});
}

std::vector<Index> undersized(const RowSet& rows, const Objective& objective,
                              const Mixture& mixture, const Statistics& statistics, Index least_k) {
  const std::vector<Moments>& components = statistics.components;
  // With no criterion the masses are those of a draw, and the size is all that removes a component.
  const double least = least_mass(rows, objective, mixture) -
                       (objective.criterion == Criterion::none ? 1e-9 : kMassSlack);
  std::vector<Index> small;
  for (Index j = std::ssize(mixture.known); j < std::ssize(components); ++j) {
    if (components[j].mass < least) small.push_back(j);
  }
  // The smallest go first, so that the largest is what remains if all are too small.
  std::ranges::stable_sort(small, {}, [&](Index j) { return std::pair(components[j].mass, -j); });
  if (!small.empty()) least_k = std::max(least_k, fewest_components(mixture));
  std::vector<Index> removed;
  Labels classes = mixture.classes;
  for (const Index j : small) {
    if (std::ssize(components) - std::ssize(removed) <= least_k) break;
    if (is_last_of_class(classes, j)) continue;
    if (classes.size() > 0) classes[j] = kNoLabel;
    removed.push_back(j);
  }
  std::ranges::sort(removed);
  return removed;
}

// With no floor, tied values can shrink a large component to nothing.
bool has_collapsed(const Objective& objective, const Mixture& mixture) {
  if (objective.collapse_scales.size() == 0) return false;
  const Vector least = 1e-10 * Covariance(pooled_covariance(mixture))
                                   .variances()
                                   .cwiseMax(1e-12 * objective.collapse_scales);
  const auto different = std::span(mixture.covariances)
                             .first(mixture.model.is_shared() ? 1 : mixture.covariances.size());
  return !std::ranges::all_of(different, [&](const Matrix& covariance) {
    return (Covariance(covariance).own_variances().array() > least.array()).all();
  });
}

// A row is set aside only if it is far from every component, and far too on the scale of the whole
// data. The second limit is the same for all models, so their likelihoods can be compared.
OutlierRule outlier_rule(const Objective& objective, const Mixture& mixture,
                         const Density& density) {
  const Vector& log_widths = objective.outlier_log_widths;
  const double radius = outlier_radius(log_widths.size());
  const double lowest_peak = log_peaks(mixture, density).minCoeff();
  // A sphere has the columns' mean variance, beside which a usual value of the widest looks far.
  const double stretch = mixture.model.shape == Constraint::identity
                             ? 1 / (2 * (log_widths.array() - log_widths.maxCoeff())).exp().mean()
                             : 1;
  return {std::min(-log_widths.sum(), lowest_peak) - (0.5 * stretch * radius * radius), log_widths};
}

Mixture with_outlier_rule(const Objective& objective, Mixture mixture) {
  if (objective.outlier_log_widths.size() > 0)
    mixture.outlier_rule = outlier_rule(objective, mixture, density_of(mixture));
  return mixture;
}

void remove_components(Fit& fit, const std::vector<Index>& removed) {
  if (removed.empty()) return;
  std::vector<Moments>& components = fit.statistics.components;
  std::vector<Index> kept = first_indices(std::ssize(components));
  for (auto j = removed.rbegin(); j != removed.rend(); ++j) {
    kept.erase(kept.begin() + *j);
    components.erase(components.begin() + *j);
  }
  if (fit.k() > 0) {
    fit.mixture = with_components(fit.mixture, kept);
  } else if (fit.mixture.classes.size() > 0) {
    fit.mixture.classes = Labels(fit.mixture.classes(kept));
  }
}

}  // namespace mixscout
