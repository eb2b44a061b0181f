#include "estimators/clustering/group_fit.hpp"

#include <algorithm>

#include "em/e_step.hpp"
#include "estimators/mixture/fitting.hpp"
#include "search/search.hpp"

namespace mixscout {
namespace {

/// Slices of one group, to which a cheap model resorts, lie nearer than this many deviations.
constexpr double kBeyondDoubt = 5;
/// This will do if there would otherwise be no groups at all.
constexpr double kApart = 4;

bool leaves_all_open(const Plan& plan) {
  const MixtureOptions& options = plan.options;
  return has_covariances(plan.family) && plan.objective.prior.automatic &&
         options.covariance_models.empty() && plan.route == Route::search;
}

/// Each component has a covariance of its own, drawn toward the pooled one, and must be distinct
/// from the others to pay for itself. Few are then spent on skewness, tails or tied values.
void suit_real_groups(Plan& plan) {
  plan.models = {CovarianceModel::parse("VVV")};
  // In many columns a real group has many small ways of not being normal, and none of them should
  // buy a component. Labels anchor the groups, which can then have more freedom.
  const auto further_columns = static_cast<double>(std::max<Index>(plan.profile().d() - 2, 0));
  plan.objective.prior.pooling =
      plan.n_classes > 0
          ? Pooling{.volume_power = 0.8}
          : Pooling{.most_own_share = 0.8, .volume_power = 0.5, .surcharge = 0.6 * further_columns};
  // Pooled components are cheap, so even clear classes leave many optima close together.
  plan.search.rounds.patience = 10;
  plan.search.rounds.trusts_agreement = false;
  if (plan.objective.criterion == Criterion::bic) plan.objective.criterion = Criterion::icl;
}

/// Components that cost few parameters, for when there are few rows for so many columns.
void suit_few_rows(Plan& plan, std::vector<CovarianceModel> open_models, Criterion criterion) {
  std::erase_if(open_models,
                [](CovarianceModel model) { return !model.is_shared() && model.code() != "VVI"; });
  plan.models = std::move(open_models);
  plan.objective.prior.pooling.reset();
  plan.search.rounds = {};
  plan.objective.criterion = criterion;
}

/// The components that are the likeliest for some row.
Index n_owning_rows(const Plan& plan, const Mixture& mixture, Runtime& runtime) {
  Fit fit;
  fit.mixture = mixture;
  e_step(RowSet(plan.prepared->table, *plan.prepared, runtime), plan.objective, fit,
         {.assignment = Assignment::hard});

  // A component too rare for the table is given the benefit of the doubt.
  Index count = 0;
  for (Index j = 0; j < fit.k(); ++j) {
    count += static_cast<Index>(fit.statistics.components[j].mass > 0 ||
                                (!plan.prepared->table.is_complete && mixture.weights[j] < 0.002));
  }
  return count;
}

/// Leaves out the groups so small that they could be tails or outliers.
Index substantial_groups(const Closeness& closeness, const Hierarchy& hierarchy, Index n_classes,
                         double n_rows) {
  const std::vector<Components> groups = hierarchy.groups(hierarchy.natural_groups());
  const double least = std::max(8.0, 0.1 * n_rows / static_cast<double>(groups.size()));
  return n_classes +
         std::count_if(groups.begin() + n_classes, groups.end(),
                       [&](const Components& group) { return closeness.rows_of(group) >= least; });
}

}  // namespace

GroupFit fit_groups(Plan plan, const Data& data, const GroupRules& rules, Runtime& runtime) {
  const Prepared& prepared = *plan.prepared;
  const Survey& survey = prepared.survey;
  const double n_rows = prepared.weight();
  const Table table = prepared.table.is_complete ? prepared.table : prepared.largest_table();
  const Matrix proposed = prepared.profile.map.drop(rules.proposed);
  const double labelled_share = plan.n_classes > 0 ? survey.class_weights.sum() / survey.weight : 0;
  double table_score = 0;
  const auto fitted = [&](double least_distance) {
    MixtureSummary summary = run_plan(plan, data, runtime, proposed);
    if (summary.mixture.n_components() < rules.least_groups) {
      plan.least_k = plan.most_k = rules.least_groups;
      plan.is_k_given = true;
      if (LeastSize& size = plan.objective.least_size; size.rule == LeastSize::Rule::over_chance)
        size = {LeastSize::Rule::few_rows, 0, plan.least_k};
      summary = run_plan(plan, data, runtime, proposed);
    }
    if (n_owning_rows(plan, summary.mixture, runtime) < rules.least_groups &&
        plan.route == Route::search) {
      // More groups are asked for than the data holds, so components coincide. These settings cut
      // it up.
      plan.options.algorithm = Algorithm::cem;
      plan.family.equal_weights = true;
      summary = run_plan(plan, data, runtime, proposed);
    }
    Fit on_table;
    on_table.mixture = summary.mixture;
    e_step(RowSet(prepared.table, prepared, runtime), plan.objective, on_table);
    table_score = on_table.score;
    Closeness closeness(summary.mixture, table, {n_rows, least_distance, labelled_share}, runtime);
    Hierarchy hierarchy(closeness, summary.mixture, rules.least_groups, runtime);
    summary.mixture = published(plan, summary.mixture);
    return GroupFit{std::move(summary), std::move(closeness), std::move(hierarchy)};
  };
  if (!leaves_all_open(plan)) return fitted(rules.least_distance);

  const std::vector<CovarianceModel> open_models = plan.models;
  const Criterion criterion = plan.objective.criterion;
  if (prepared.table.rows() <= prepared.profile.d() + 2) return fitted(rules.least_distance);
  suit_real_groups(plan);
  GroupFit fit = fitted(rules.least_distance);
  if (prepared.profile.d() <= 3 || plan.is_k_given || runtime.stopped()) return fit;

  // Own covariances can cost more than small groups in many columns repay. Cheap components find
  // those, but they also slice real groups, so they must fit better and be apart beyond doubt.
  suit_few_rows(plan, open_models, criterion);
  const Fit cheap = quick_search(plan, runtime);
  if (cheap.score >= table_score || runtime.stopped()) return fit;
  const Index n_found = fit.hierarchy.natural_groups();
  const double distance = n_found == 1 ? kApart : kBeyondDoubt;
  const double n_seen = prepared.table.weights.sum();
  const Closeness closeness(cheap.mixture, prepared.table, {n_seen, distance, labelled_share},
                            runtime);
  const Hierarchy hierarchy(closeness, cheap.mixture, 1, runtime);
  const Index n_apart = substantial_groups(closeness, hierarchy, plan.n_classes, n_seen);
  const bool is_mostly_whole = cheap.k() <= n_apart + 1 + (n_apart / 8);
  if (n_apart <= n_found || (!is_mostly_whole && n_found > 1)) return fit;
  GroupFit other = fitted(distance);
  return other.hierarchy.natural_groups() > n_found ? other : fit;
}

}  // namespace mixscout
