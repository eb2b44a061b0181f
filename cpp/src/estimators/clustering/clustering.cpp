#include "estimators/clustering/clustering.hpp"

#include <algorithm>
#include <numeric>

#include "base/require.hpp"
#include "em/iterate.hpp"
#include "estimators/clustering/far_groups.hpp"
#include "estimators/mixture/fitting.hpp"
#include "estimators/wide/wide.hpp"
#include "search/moves.hpp"

namespace mixscout {
namespace {

constexpr Index kMostSolutions = 5;
/// The sample grows if it has fewer rows than this for each component.
constexpr Index kLeastRowsPerComponent = 100;
/// Each pass finds the farthest groups, which can hide nearer ones from it.
constexpr int kMostFarPasses = 4;

/// Whether the user has left it to the clustering to make the components.
bool leaves_components_open(const MixtureOptions& options) {
  return !options.n_components && options.start.n_components() == 0 &&
         options.seeding == Seeding::automatic && options.covariance_models.empty() &&
         !options.reg_covar && !options.noise && !options.equal_weights &&
         options.criterion == Criterion::bic;
}

Table sample_of(const Plan& plan, Index n_rows) {
  if (plan.prepared->table.is_complete) return plan.prepared->table;
  Table table = plan.prepared->sample(n_rows);
  if (table.is_complete) sort_canonically(table, plan.profile().centre, plan.profile().scale);
  return table;
}

/// A sample, and the components that were fitted to it.
class Clusterer {
 public:
  Clusterer(Plan plan, const Data& data, Runtime& runtime)
      : plan_(std::move(plan)),
        data_(data),
        runtime_(runtime),
        table_(sample_of(plan_, rows_for_components(plan_))),
        rate_(rows().sampling_rate()) {}

  MixtureSummary make_components(Index least_count) {
    TrialLog log;
    plan_.least_k = std::min(least_count, table_.rows());
    fitted_ = fit_components(plan_, rows(), log);
    if (!table_.is_complete && table_.rows() < kLeastRowsPerComponent * fitted_->fit.k()) {
      table_ = sample_of(plan_, kMostClusteringRows);
      rate_ = rows().sampling_rate();
      e_step(rows(), plan_.objective, fitted_->fit);
      fitted_ = refit_components(plan_, rows(), std::move(fitted_->fit));
    }
    fitted_ = with_at_least(least_count, plan_, rows(), *std::move(fitted_));
    n_sampled_components_ = fitted_->fit.k();
    for (int pass = 0; pass < kMostFarPasses && !table_.is_complete && add_far_groups(); ++pass) {
    }
    Fit& fit = fitted_->fit;
    record(rows(), fit, Stage::em);
    MixtureSummary summary{.mixture = fit.mixture,
                           .termination = runtime_.termination(Termination::converged),
                           .n_rows = plan_.prepared->survey.weight,
                           .lower_bounds = {fit.history.back().objective},
                           .history = fit.history,
                           .trials = log.trials(rows(), fit)};
    // The far groups have all their rows in the sample.
    Vector& weights = summary.mixture.weights;
    weights.tail(fit.k() - n_sampled_components_) *= rate_;
    weights /= weights.sum();
    return summary;
  }

  MixtureSummary fit_stated_mixture(Index least_count) {
    MixtureSummary summary = run_plan(plan_, data_, runtime_);
    Fit fit;
    fit.mixture = summary.mixture;
    fitted_ =
        with_at_least(least_count, plan_, rows(), {fit, cells_of(plan_, rows(), fit.mixture)});
    summary.mixture = fitted_->fit.mixture;
    return summary;
  }

  [[nodiscard]] ComponentTree tree(const Vector& weights, std::optional<double> least_rows) const {
    const Layout& layout = fitted_->cells.layout;
    // The share of the data that the least cluster has.
    const double least = least_rows ? (*least_rows - 0.5) / plan_.prepared->survey.weight
                                    : (least_cluster_mass(rows()) - 0.5) / rows().weight();
    const Vector shares =
        least_rows && !table_.is_complete ? weights : Vector(layout.masses() / rows().weight());
    return join_components(layout, shares, least, runtime_);
  }

  [[nodiscard]] const Plan& plan() const { return plan_; }

 private:
  [[nodiscard]] RowSet rows() const { return {table_, *plan_.prepared, runtime_}; }

  /// Adds their rows to the sample, each group as a component. Returns whether there were any.
  bool add_far_groups() {
    if (runtime_.stopped()) return false;
    std::vector<Table> groups =
        far_groups(plan_, RowSet(data_, *plan_.prepared, runtime_), table_, *fitted_);
    groups.resize(std::clamp<Index>(plan_.most_k - fitted_->fit.k(), 0, std::ssize(groups)));
    if (groups.empty()) return false;
    std::vector<Split> births;
    for (const Table& group : groups) {
      std::vector<Index> members(group.rows());
      std::iota(members.begin(), members.end(), table_.rows());
      table_.values.conservativeResize(table_.rows() + group.rows(), Eigen::NoChange);
      table_.values.bottomRows(group.rows()) = group.values;
      table_.weights.conservativeResizeLike(Vector::Ones(table_.rows()));
      births.emplace_back().added =
          moments_of(plan_, rows(), fitted_->fit.mixture.model, members)[0];
    }
    const Fit fit = after_moves(plan_, rows(), fitted_->fit, births, {});
    fitted_ = {fit, cells_of(plan_, rows(), fit.mixture)};
    return true;
  }

  Plan plan_;
  const Data& data_;
  Runtime& runtime_;
  Table table_;
  double rate_;  ///< The share of the rows that were sampled.
  std::optional<ComponentFit> fitted_;
  Index n_sampled_components_ = 0;  ///< Those of the far groups follow them.
};

ClusteringSummary cluster(const Data& data, const ClusteringOptions& options, bool in_subspace,
                          Runtime& runtime) {
  const Index wanted = options.n_clusters.value_or(1);
  require(wanted >= 1, "n_clusters must be at least 1, not ", wanted);
  const double least_rows = options.min_cluster_size.value_or(0);
  require(least_rows >= 0 && std::isfinite(least_rows),
          "min_cluster_size must be finite and not negative, but is ", least_rows);
  require(options.mixture.fixed.empty(), "a clustering takes no mixture with fixed parameters");
  Plan plan = make_plan(data, options.mixture, runtime,
                        {.least_groups = wanted, .sample_rows = kMostClusteringRows});
  const bool is_open = leaves_components_open(options.mixture);
  if (plan.is_wide) return cluster_wide(plan, data, options, is_open, runtime);
  if (is_open) plan = plan_for_joining(std::move(plan), in_subspace);
  Clusterer clusterer(std::move(plan), data, runtime);
  ClusteringSummary summary;
  summary.mixture =
      is_open ? clusterer.make_components(wanted) : clusterer.fit_stated_mixture(wanted);
  Mixture& mixture = summary.mixture.mixture;
  require(wanted <= mixture.n_components(),
          "the rows differ too little to make n_clusters=", wanted);
  ComponentTree tree = clusterer.tree(mixture.weights, options.min_cluster_size);
  mixture = published(clusterer.plan(), std::move(mixture));
  summary.tree = std::move(tree.joins);
  std::vector<Index> levels = levels_that_stand_out(summary.tree);
  std::erase(levels, tree.n_clusters);
  levels.insert(levels.begin(), tree.n_clusters);
  levels.resize(std::min(kMostSolutions, std::ssize(levels)));
  if (options.n_clusters) levels.insert(levels.begin(), wanted);
  // Each cut puts its level first among the solutions.
  std::ranges::reverse(levels);
  for (const Index level : levels) summary = cut(std::move(summary), level);
  return summary;
}

}  // namespace

ClusteringSummary cut(ClusteringSummary summary, Index n_clusters) {
  const Index k = summary.mixture.mixture.n_components();
  require(k == 1 || !summary.tree.empty(),
          "the model has no tree, since version 0.1 saved none: fit it again");
  check_tree(summary.tree, k);
  require(n_clusters >= 1 && n_clusters <= k, "n_clusters must be from 1 to ", k,
          ", the number of components, not ", n_clusters,
          n_clusters > k ? ": for more, fit again with n_clusters" : "");
  summary.n_clusters = n_clusters;
  summary.grouping = grouping_at(summary.tree, summary.mixture.mixture.weights, n_clusters);
  std::erase_if(summary.solutions,
                [&](const Partition& level) { return level.n_clusters == n_clusters; });
  summary.solutions.insert(summary.solutions.begin(), {n_clusters, summary.grouping.groups,
                                                       separation_at(summary.tree, n_clusters)});
  return summary;
}

ClusteringSummary fit_clustering(const Data& data, const ClusteringOptions& options,
                                 const Control& control) {
  Runtime runtime(control);
  return cluster(data, options, /*in_subspace=*/false, runtime);
}

ClusteringSummary cluster_subspace(const Data& data, const ClusteringOptions& options,
                                   Runtime& runtime) {
  return cluster(data, options, /*in_subspace=*/true, runtime);
}

}  // namespace mixscout
