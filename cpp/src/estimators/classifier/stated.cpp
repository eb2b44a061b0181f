#include <algorithm>

#include "base/require.hpp"
#include "em/e_step.hpp"
#include "estimators/classifier/routes.hpp"
#include "estimators/classifier/study.hpp"
#include "estimators/classifier/tails.hpp"
#include "estimators/mixture/fitting.hpp"

namespace mixscout::classifier {
namespace {

/// The weight that each component has of each class, known or new, as the default would find them.
Matrix overlaps(const Plan& plan, const Mixture& mixture, const Study& found, Runtime& runtime) {
  const Table& table = found.sample.table;
  const Matrix shares =
      responsibilities(RowSet(table, *plan.prepared, runtime), plan.objective, mixture);
  const Index k = mixture.n_components();
  Matrix weights = Matrix::Zero(k, plan.n_classes + std::ssize(found.discovery.classes));
  for (Index i = 0; i < table.rows(); ++i) {
    Index c = found.discovery.members[i];
    if (c == kNoLabel) found.probabilities.row(i).maxCoeff(&c);
    weights.col(c) += table.weights[i] * shares.row(i).head(k).transpose();
  }
  return weights;
}

/// Gives each component that has no label the class of most of its rows. A new class that gets no
/// component is dropped, unless their number was given.
void group_free_components(const Plan& plan, const Data& data, std::vector<Index> free,
                           std::optional<Index> count, ClassifierSummary& summary,
                           Runtime& runtime) {
  const Study found = study(plan, data, runtime, count);
  const Matrix weights = overlaps(plan, summary.mixture.mixture, found, runtime);
  Labels& groups = summary.grouping.groups;
  for (Index c = plan.n_classes; count && c < weights.cols(); ++c) {
    const auto best = std::ranges::max_element(free, {}, [&](Index j) { return weights(j, c); });
    groups[*best] = c;
    free.erase(best);
  }
  for (const Index j : free) weights.row(j).maxCoeff(&groups[j]);
  for (Index c = plan.n_classes; c < weights.cols(); ++c) {
    if ((groups.array() != c).all()) continue;
    std::ranges::replace(groups, c, plan.n_classes + std::ssize(summary.new_classes));
    summary.new_classes.push_back(found.discovery.classes[c - plan.n_classes]);
  }
}

}  // namespace

ClassifierSummary fit_stated(Plan plan, const Data& data, std::optional<Index> n_new_classes,
                             Runtime& runtime) {
  const Index wanted = n_new_classes.value_or(0);
  const auto free_in = [](const Mixture& mixture) {
    std::vector<Index> free = first_indices(mixture.n_components());
    std::erase_if(free, [&](Index j) { return mixture.classes[j] != kNoLabel; });
    return free;
  };
  // Discriminant analysis: one component for each class, and every row counts.
  if (is_fully_labelled(plan) && !plan.is_k_given) plan.most_k = plan.n_classes;
  ClassifierSummary summary;
  summary.mixture = run_plan(plan, data, runtime);
  if (std::ssize(free_in(summary.mixture.mixture)) < wanted && !plan.is_k_given) {
    plan.least_k = plan.most_k = plan.n_classes + wanted;
    summary.mixture = run_plan(plan, data, runtime);
  }
  const Mixture& mixture = summary.mixture.mixture;
  std::vector<Index> free = free_in(mixture);
  require(std::ssize(free) >= wanted, "this mixture leaves ", free.size(),
          " components for n_new_classes=", wanted);

  summary.grouping.groups = mixture.classes;
  if (std::ssize(free) == wanted) {
    // A start fixes the order of the new classes; otherwise the largest is first.
    if (plan.route == Route::search)
      std::ranges::stable_sort(free, std::greater(), [&](Index j) { return mixture.weights[j]; });
    for (Index i = 0; i < wanted; ++i) summary.grouping.groups[free[i]] = plan.n_classes + i;
  } else {
    group_free_components(plan, data, std::move(free), n_new_classes, summary, runtime);
  }
  const Sample sample = sample_of(plan, working_sample(plan), mixture, runtime);
  summary.tails = fit_tails(plan, sample, mixture, summary.grouping.groups, runtime);
  return summary;
}

}  // namespace mixscout::classifier
