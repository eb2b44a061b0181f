#include "estimators/classifier/classifier.hpp"

#include <algorithm>

#include "base/require.hpp"
#include "estimators/mixture/fitting.hpp"
#include "mixscout/limits.hpp"

namespace mixscout {
namespace {

/// Fewer rows than this are outliers, not a class.
constexpr double kLeastNewClass = 10;

/// A small group joins a new class if that is the closest group, and is otherwise left out.
void dissolve_small_groups(const Closeness& closeness, Index n_known,
                           std::vector<Components>& groups) {
  while (std::ssize(groups) > n_known && closeness.rows_of(groups.back()) < kLeastNewClass - 0.5) {
    const Components small = std::move(groups.back());
    groups.pop_back();
    const auto closest = std::ranges::max_element(
        groups, {}, [&](const Components& group) { return closeness(group, small); });
    if (closest - groups.begin() >= n_known)
      closest->insert(closest->end(), small.begin(), small.end());
  }
}

}  // namespace

ClassifierSummary fit_classifier(const Data& data, const ClassifierOptions& options,
                                 GroupRules rules, Runtime& runtime) {
  const Index wanted = options.n_new_classes.value_or(0);
  require(wanted >= 0 && wanted < kMaxComponents, "n_new_classes must be from 0 to the limit of ",
          kMaxComponents - 1, ", not ", wanted);
  Plan plan = make_plan(data, options.mixture, runtime,
                        {.proportions = options.proportions, .least_groups = wanted});
  const Survey& survey = plan.prepared->survey;
  const Index n_known = plan.n_classes;
  const bool is_fully_labelled = survey.class_weights.sum() >= survey.weight * (1 - 1e-12);
  require(wanted == 0 || !is_fully_labelled, "n_new_classes is ", wanted,
          ", but every row is labelled");

  ClassifierSummary summary;
  summary.n_known_classes = n_known;
  if (is_fully_labelled && !plan.options.n_components) {
    // Discriminant analysis: one component for each class, and every row counts.
    plan.most_k = n_known;
    summary.mixture = run_plan(plan, data, runtime);
    summary.mixture.mixture = published(plan, summary.mixture.mixture);
    summary.grouping.groups = summary.mixture.mixture.classes;
    return summary;
  }
  rules.least_groups = n_known + wanted;
  GroupFit fit = fit_groups(plan, data, rules, runtime);
  const Index k = fit.summary.mixture.n_components();
  require(rules.least_groups <= fit.hierarchy.most_groups(),
          "the unlabelled rows do not make n_new_classes=", wanted, " classes");
  std::vector<Components> groups = fit.hierarchy.groups(
      options.n_new_classes ? rules.least_groups : fit.hierarchy.natural_groups());
  // A start fixes the order of the new classes; otherwise the largest is first.
  if (!options.n_new_classes || plan.route == Route::search) {
    std::stable_sort(groups.begin() + n_known, groups.end(),
                     [&](const Components& a, const Components& b) {
                       return fit.closeness.rows_of(a) > fit.closeness.rows_of(b);
                     });
  }
  if (!options.n_new_classes) dissolve_small_groups(fit.closeness, n_known, groups);
  summary.n_new_classes = std::ssize(groups) - n_known;
  summary.grouping = grouping_of(fit.closeness, groups, k);
  summary.mixture = std::move(fit.summary);
  return summary;
}

ClassifierSummary fit_classifier(const Data& data, const ClassifierOptions& options,
                                 const Control& control) {
  Runtime runtime(control);
  return fit_classifier(data, options, {}, runtime);
}

}  // namespace mixscout
