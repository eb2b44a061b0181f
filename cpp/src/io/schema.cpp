// A key here is a promise to released files: rename a member freely, but never its key. New state
// takes one line, as an optional_field whose default means what earlier files meant. Each type
// comes before those that hold it.
#include "io/schema.hpp"

#include <array>

namespace mixscout::io {

// Mixtures.

void transfer(Node& node, Family& value) {
  node.choice(value, {{Family::gaussian, "gaussian"},
                      {Family::poisson, "poisson"},
                      {Family::exponential, "exponential"},
                      {Family::student, "student"},
                      {Family::negative_binomial, "negative_binomial"},
                      {Family::categorical, "categorical"},
                      {Family::mixed, "mixed"}});
}

void transfer(Node& node, Column& column) {
  node.field("family", column.family);
  node.optional_field("n_levels", column.n_levels);
}

void transfer(Node& node, Tails& tails) {
  node.field("fixed", tails.fixed);
  node.field("shared", tails.shared);
}

void transfer(Node& node, CovarianceModel& model) {
  std::string code = model.code();
  transfer(node, code);
  model = CovarianceModel::parse(code);
}

void transfer(Node& node, Noise& noise) {
  node.field("weight", noise.weight);
  node.field("lower", noise.lower);
  node.field("upper", noise.upper);
}

void transfer(Node& node, OutlierRule& rule) {
  node.field("log_density", rule.log_density);
  node.field("log_widths", rule.log_widths);
}

void transfer(Node& node, Known& known) {
  node.field("weight", known.weight);
  node.field("mean", known.mean);
  node.field("covariance", known.covariance);
  node.field("precision", known.precision);
}

void transfer(Node& node, Mixture& mixture) {
  node.field("family", mixture.family);
  node.field("covariance_model", mixture.model);
  node.optional_field("equal_weights", mixture.equal_weights);
  node.field("weights", mixture.weights);
  node.field("means", mixture.means);
  node.optional_field("covariances", mixture.covariances);
  node.optional_field("noise", mixture.noise);
  node.optional_field("outlier_rule", mixture.outlier_rule);
  node.optional_field("informative_columns", mixture.informative_columns);
  node.optional_field("slopes", mixture.slopes);
  node.optional_field("known_classes", mixture.classes);
  node.optional_field("tails", mixture.tails);
  node.optional_field("degrees_of_freedom", mixture.degrees_of_freedom);
  node.optional_field("columns", mixture.columns);
  node.optional_field("probabilities", mixture.probabilities);
  node.optional_field("dispersions", mixture.dispersions);
  node.optional_field("known", mixture.known);
}

void transfer(Node& node, Grouping& grouping) {
  node.field("groups", grouping.groups);
  node.optional_field("strays", grouping.strays);
}

// Fits of a mixture.

void transfer(Node& node, Termination& value) {
  node.choice(value, {{Termination::converged, "converged"},
                      {Termination::max_iter, "max_iter"},
                      {Termination::max_time, "max_time"},
                      {Termination::callback, "callback"},
                      {Termination::degenerate, "degenerate"}});
}

void transfer(Node& node, Stage& value) {
  node.choice(
      value,
      {{Stage::search, "search"}, {Stage::sem, "sem"}, {Stage::em, "em"}, {Stage::cem, "cem"}});
}

void transfer(Node& node, Criterion& value) {
  node.choice(value, {{Criterion::bic, "bic"},
                      {Criterion::icl, "icl"},
                      {Criterion::aic, "aic"},
                      {Criterion::none, "none"}});
}

void transfer(Node& node, Iteration& step) {
  node.field("iteration", step.iteration);
  node.field("stage", step.stage);
  node.field("n_components", step.n_components);
  node.field("objective", step.objective);
}

void transfer(Node& node, Trial& trial) {
  node.field("n_components", trial.n_components);
  node.field("covariance_model", trial.model);
  node.field("n_parameters", trial.n_parameters);
  node.field("log_likelihood", trial.log_likelihood);
  node.field("criterion", trial.criterion);
  node.field("delta", trial.delta);
  node.field("total_weight", trial.n_rows);
}

void transfer(Node& node, MixtureSummary& fit) {
  node.field("mixture", fit.mixture);
  node.field("termination", fit.termination);
  node.field("total_weight", fit.n_rows);
  node.field("log_likelihoods", fit.lower_bounds);
  node.field("history", fit.history);
  node.field("criterion", fit.criterion);
  node.field("selection", fit.selection);
  node.optional_field("trials", fit.trials);
}

// Streams.

void transfer(Node& node, Algorithm& value) {
  node.choice(value, {{Algorithm::sem, "sem"}, {Algorithm::em, "em"}, {Algorithm::cem, "cem"}});
}

void transfer(Node& node, Seeding& value) {
  node.choice(value, {{Seeding::automatic, "auto"},
                      {Seeding::uniform, "uniform"},
                      {Seeding::kmeans, "kmeans"},
                      {Seeding::kmeans_plus_plus, "k-means++"},
                      {Seeding::random, "random"},
                      {Seeding::random_from_data, "random_from_data"},
                      {Seeding::given, "given"}});
}

void transfer(Node& node, Start& start) {
  node.field("weights", start.weights);
  node.field("means", start.means);
  node.field("precisions", start.precisions);
  node.optional_field("mixture", start.mixture);
  node.optional_field("log_likelihood", start.lower_bound);
}

void transfer(Node& node, Fixed& fixed) {
  node.field("weights", fixed.weights);
  node.field("means", fixed.means);
  node.field("covariances", fixed.covariances);
}

void transfer(Node& node, MixtureOptions& options) {
  node.field("family", options.family);
  node.field("n_components", options.n_components);
  node.field("max_components", options.max_components);
  node.field("covariance_models", options.covariance_models);
  node.field("algorithm", options.algorithm);
  node.field("criterion", options.criterion);
  node.field("min_component_size", options.min_component_size);
  node.field("polish", options.polish);
  node.field("equal_weights", options.equal_weights);
  node.field("noise", options.noise);
  node.field("reg_covar", options.reg_covar);
  node.field("tol", options.tol);
  node.field("max_iter", options.max_iter);
  node.field("n_init", options.n_init);
  node.field("seeding", options.seeding);
  node.field("start", options.start);
  node.field("seed", options.seed);
  node.optional_field("tails", options.tails);
  node.optional_field("columns", options.columns);
  node.optional_field("fixed", options.fixed);
}

void transfer(Node& node, Moments& moments) {
  node.field("mass", moments.mass);
  node.field("labelled_mass", moments.labelled_mass);
  node.field("mean", moments.mean);
  node.field("scatter", moments.scatter);
  node.optional_field("mean_weight", moments.mean_weight);
  node.optional_field("averages", moments.averages);
  node.optional_field("probes", moments.probes);
  node.optional_field("products", moments.products);
}

void transfer(Node& node, Statistics& statistics) {
  node.field("components", statistics.components);
  node.field("background_mass", statistics.background_mass);
  node.field("log_likelihood", statistics.log_likelihood);
  node.field("uncertainty", statistics.uncertainty);
}

void transfer(Node& node, RowSelection& rows) {
  node.field("capacity", rows.capacity);
  node.field("values", rows.values);
  node.field("weights", rows.weights);
  node.field("labels", rows.labels);
  node.field("priorities", rows.priorities);
}

/// A stream keeps no labelled or distinct rows.
void transfer(Node& node, Survey& survey) {
  node.field("n_rows", survey.rows);
  node.field("total_weight", survey.weight);
  node.field("minimum", survey.minimum);
  node.field("maximum", survey.maximum);
  node.field("has_missing", survey.has_missing);
  node.field("sample", survey.sampled);
}

void transfer(Node& node, Stream& stream) {
  node.field("options", stream.options);
  node.field("fit", stream.summary);
  node.field("n_chunks", stream.n_chunks);
  node.field("n_rows", stream.n_rows);
  node.field("statistics", stream.statistics);
  node.field("effective_rows", stream.effective_rows);
  node.field("floor", stream.floor);
  node.field("survey", stream.survey);
  node.field("reviewed_weight", stream.reviewed_weight);
  node.field("reviewed_log_likelihood", stream.reviewed_log_likelihood);
  node.field("surprise", stream.surprise);
}

// Clusters and classes.

void transfer(Node& node, Partition& partition) {
  node.field("n_clusters", partition.n_clusters);
  node.field("groups", partition.groups);
  node.field("separation", partition.separation);
}

void transfer(Node& node, Join& join) {
  node.field("left", join.left);
  node.field("right", join.right);
  node.field("height", join.height);
  node.field("separation", join.separation);
  node.field("sets_aside", join.sets_aside);
}

void transfer(Node& node, ClusteringSummary& fit) {
  node.field("mixture_fit", fit.mixture);
  node.field("n_clusters", fit.n_clusters);
  node.field("grouping", fit.grouping);
  node.field("solutions", fit.solutions);
  node.optional_field("tree", fit.tree);
}

void transfer(Node& node, NewClass& found) {
  node.field("n_rows", found.n_rows);
  node.field("n_labels", found.n_labels);
  node.field("expected_labels", found.expected_labels);
  node.field("remoteness", found.remoteness);
  node.field("valley", found.valley);
  node.field("evidence", found.evidence);
}

void transfer(Node& node, Voter& voter) {
  node.field("mixture", voter.mixture);
  node.optional_field("shares", voter.shares);
  node.field("weight", voter.weight);
}

void transfer(Node& node, Projection& projection) {
  node.field("whole", projection.whole);
  node.field("axes", projection.axes);
}

void transfer(Node& node, Committee& committee) {
  node.field("voters", committee.voters);
  node.field("offsets", committee.offsets);
  node.optional_field("projection", committee.projection);
}

void transfer(Node& node, ClassTails& tails) {
  node.field("components", tails.components);
  node.field("scales", tails.scales);
  node.field("degrees_of_freedom", tails.degrees_of_freedom);
}

void transfer(Node& node, HeldOutLosses& losses) {
  node.field("mixture", losses.mixture);
  node.field("committee", losses.committee);
}

void transfer(Node& node, ClassifierSummary& fit) {
  node.field("mixture_fit", fit.mixture);
  node.field("n_known_classes", fit.n_known_classes);
  node.field("n_new_classes", fit.n_new_classes);
  node.field("grouping", fit.grouping);
  node.optional_field("new_classes", fit.new_classes);
  node.optional_field("committee", fit.committee);
  node.optional_field("held_out_losses", fit.losses);
  node.optional_field("tails", fit.tails);
}

void transfer(Node& node, Distribution& value) {
  node.choice(value, {{Distribution::chi2, "chi2"}, {Distribution::f, "f"}});
}

void transfer(Node& node, SequentialPass& pass) {
  node.field("upper", pass.upper);
  node.field("lower", pass.lower);
  node.field("accepted", pass.accepted);
  node.field("founded", pass.founded);
  node.field("deferred", pass.deferred);
}

void transfer(Node& node, NormalClasses& classes) {
  node.field("distribution", classes.distribution);
  node.field("means", classes.means);
  node.field("sizes", classes.sizes);
  node.field("covariance", classes.covariance);
  node.field("degrees_of_freedom", classes.degrees_of_freedom);
  node.field("informative_columns", classes.informative_columns);
}

void transfer(Node& node, SequentialSummary& fit) {
  node.field("mixture", fit.mixture);
  node.field("grouping", fit.grouping);
  node.field("n_known_classes", fit.n_known_classes);
  node.field("n_new_classes", fit.n_new_classes);
  node.field("termination", fit.termination);
  node.field("classes", fit.classes);
  node.optional_field("new_classes", fit.new_classes);
  node.field("passes", fit.history);
  node.field("decisions", fit.decisions);
  node.field("inverse_scatter", fit.inverse_scatter);
}

// k-means.

void transfer(Node& node, Metric& value) {
  node.choice(value, {{Metric::mahalanobis, "mahalanobis"},
                      {Metric::weighted_euclidean, "weighted_euclidean"},
                      {Metric::weighted_cityblock, "weighted_cityblock"}});
}

void transfer(Node& node, KMeansModel& model) {
  node.field("metric", model.metric);
  node.field("centres", model.centres);
  node.field("informative_columns", model.informative_columns);
  node.field("slopes", model.slopes);
  node.field("factors", model.factors);
  node.field("rounding", model.rounding);
  node.field("mean_cost", model.mean_cost);
  node.field("outlier_cost", model.outlier_cost);
}

void transfer(Node& node, KMeansSummary& fit) {
  node.field("model", fit.model);
  node.field("termination", fit.termination);
  node.field("total_weight", fit.n_rows);
  node.field("shares", fit.shares);
  node.field("inertias", fit.history);
}

// The whole.

void transfer(Node& node, SavedModel& model) {
  using Fit = decltype(model.fit);
  const std::array<std::pair<std::string, Fit>, std::variant_size_v<Fit>> kinds{{
      {"mixture", MixtureSummary{}},
      {"stream", Stream{}},
      {"clustering", ClusteringSummary{}},
      {"classifier", ClassifierSummary{}},
      {"sequential", SequentialSummary{}},
      {"kmeans", KMeansSummary{}},
  }};
  std::string kind;
  for (const auto& [name, blank] : kinds) {
    if (blank.index() == model.fit.index()) kind = name;
  }
  node.field("kind", kind);
  const auto found = std::ranges::find(kinds, kind, &std::pair<std::string, Fit>::first);
  if (found == kinds.end()) node.fail("is of an unknown kind");
  if (node.is_reading()) model.fit = found->second;

  node.optional_field("column_names", model.column_names);
  node.optional_field("class_names", model.class_names);
  std::visit([&](auto& fit) { transfer(node, fit); }, model.fit);
}

}  // namespace mixscout::io
