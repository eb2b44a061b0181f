#include "estimators/wide/wide.hpp"

#include <algorithm>

#include "em/iterate.hpp"
#include "estimators/clustering/clustering.hpp"
#include "estimators/clustering/components.hpp"
#include "estimators/mixture/fitting.hpp"
#include "estimators/wide/lifting.hpp"

namespace mixscout {
namespace {

/// What the plan's options say about a search, and nothing about the model.
MixtureOptions narrow_options(const Plan& plan) {
  MixtureOptions options;
  options.algorithm = plan.options.algorithm;
  options.n_init = plan.options.n_init;
  options.seed = plan.options.seed;
  return options;
}

Assignments assigned(const Table& points, const Mixture& mixture, const Grouping& grouping,
                     Runtime& runtime) {
  return Predictor(mixture, grouping).assign(points.samples(), within(runtime));
}

void add_to_log(Plan plan, const RowSet& rows, const Fit& fit, TrialLog& log) {
  plan.models = {fit.mixture.model};
  log.add(plan, rows, fit);
}

/// A component for each cluster. Groups that overlap make one cluster, so the clustering's own
/// components compete with that.
Fit from_clusters(const Plan& plan, const RowsAtHand& hand, const Table& points, TrialLog& log) {
  Runtime& runtime = hand.rows().runtime();
  ClusteringOptions options{narrow_options(plan), {}, plan.options.min_component_size};
  if (plan.is_k_given) options.n_clusters = plan.most_k;
  ClusteringSummary clusters = cluster_subspace(points.samples(), options, runtime);
  if (const Index k = std::clamp(clusters.n_clusters, plan.least_k, plan.most_k);
      k != clusters.n_clusters) {
    options.n_clusters = k;
    clusters = k < clusters.n_clusters ? cut(std::move(clusters), k)
                                       : cluster_subspace(points.samples(), options, runtime);
  }
  const Mixture& narrow = clusters.mixture.mixture;
  Fit best = lifted_fit(plan, hand, assigned(points, narrow, clusters.grouping, runtime),
                        clusters.n_clusters);
  const Index n_components = narrow.n_components();
  if (n_components > clusters.n_clusters && n_components <= plan.most_k && !runtime.stopped()) {
    Fit finer = lifted_fit(plan, hand, assigned(points, narrow, {}, runtime), n_components);
    if (finer.beats(best)) std::swap(finer, best);
    add_to_log(plan, hand.rows(), finer, log);
  }
  best.history = std::move(clusters.mixture.history);
  for (Iteration& iteration : best.history) iteration.stage = Stage::search;
  return best;
}

/// The ordinary search, with the labels, under the covariances that suit clusters.
Fit from_classes(const Plan& plan, const RowsAtHand& hand, const Table& points) {
  Runtime& runtime = hand.rows().runtime();
  Plan narrow =
      make_plan(points.samples(), narrow_options(plan), runtime, {.proportions = Proportions::all});
  const Plan joining = plan_for_joining(narrow);
  narrow.models = joining.models;
  narrow.objective.prior.shrinkage = joining.objective.prior.shrinkage;
  narrow.objective.proportions_from_unlabelled = plan.objective.proportions_from_unlabelled;
  narrow.objective.least_size = plan.objective.least_size;
  narrow.least_k = plan.least_k;
  narrow.most_k = plan.most_k;
  narrow.is_k_given = plan.is_k_given;
  narrow.search.rounds.most = 1;
  narrow.search.final_run.n_runners_up = 0;
  const Mixture mixture = published(narrow, run_plan(narrow, points.samples(), runtime).mixture);
  return lifted_fit(plan, hand, assigned(points, mixture, {}, runtime), mixture.n_components(),
                    mixture.classes);
}

/// A clustering of the points whose components are those of a mixture on all the columns.
ClusteringSummary clustering_of(const Plan& plan, const RowsAtHand& hand, const Mixture& mixture,
                                Table points, ClusteringOptions options) {
  Labels labels(points.rows());
  Mask outliers(points.rows());
  e_step(hand.rows(), plan.objective, mixture,
         {.order = MomentOrder::none,
          .outputs = {.labels = labels.data(), .outliers = outliers.data()}});
  points.weights = outliers.select(0, points.weights);
  Samples samples = points.samples();
  samples.start_labels = {labels.data(), labels.data() + labels.size()};
  options.mixture = narrow_options(plan);
  options.mixture.n_components = mixture.n_components();
  options.mixture.covariance_models = {CovarianceModel()};
  options.mixture.seeding = Seeding::given;
  options.mixture.algorithm = Algorithm::em;
  options.mixture.max_iter = 0;
  return cluster_subspace(samples, options, hand.rows().runtime());
}

}  // namespace

Fit search_wide(const Plan& plan, const Data& data, const RowSet& whole, TrialLog& log) {
  RowsAtHand hand(plan, data, whole.runtime());
  const Table points = subspace_of(plan, hand).points;
  Fit fit = plan.n_classes > 0 ? from_classes(plan, hand, points)
                               : from_clusters(plan, hand, points, log);
  if (hand.rows().table() == whole.table()) return fit;
  if (whole.runtime().stopped()) {
    fit.statistics.log_likelihood *= whole.weight() / hand.rows().weight();
    evaluate(whole, plan.objective, fit);
  } else {
    e_step(whole, plan.objective, fit);
  }
  return fit;
}

ClusteringSummary cluster_wide(const Plan& plan, const Data& data, const ClusteringOptions& options,
                               bool is_open, Runtime& runtime) {
  RowsAtHand hand(plan, data, runtime);
  const Table points = subspace_of(plan, hand).points;
  ClusteringSummary summary;
  std::optional<MixtureSummary> stated;
  if (is_open) {
    summary = cluster_subspace(points.samples(), options, runtime);
  } else {
    Plan enough = plan;
    enough.least_k = std::max(plan.least_k, options.n_clusters.value_or(1));
    stated = run_plan(enough, data, runtime);
    summary = clustering_of(plan, hand, stated->mixture, points, options);
  }
  MixtureSummary& fitted = summary.mixture;
  const Index k = fitted.mixture.n_components();
  if (stated && stated->mixture.n_components() == k) {
    fitted = *std::move(stated);
  } else {
    const Assignments partition = assigned(points, fitted.mixture, {}, runtime);
    fitted = lifted_summary(plan, hand, partition, std::move(fitted));
  }
  fitted.mixture = published(plan, std::move(fitted.mixture));
  // The clusters are numbered by their weights, which may have moved.
  for (Partition& level : summary.solutions)
    level.groups = grouping_at(summary.tree, fitted.mixture.weights, level.n_clusters).groups;
  const Index n_clusters = summary.n_clusters;
  return cut(std::move(summary), n_clusters);
}

}  // namespace mixscout
