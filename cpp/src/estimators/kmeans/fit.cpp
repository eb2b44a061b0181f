#include <algorithm>
#include <cmath>

#include "base/indexing.hpp"
#include "base/require.hpp"
#include "data/prepared.hpp"
#include "estimators/kmeans/outliers.hpp"
#include "estimators/kmeans/search.hpp"
#include "estimators/kmeans/support.hpp"
#include "mixscout/limits.hpp"

namespace mixscout {
namespace {

using namespace kmeans;

/// Each round of setting rows aside may uncover nearer ones.
constexpr Index kMostScreenings = 4;
/// The far rows of the whole data that join the sample, in case they are a cluster that it missed.
constexpr Index kFarRowsAdded = 64;
/// Bounds the sample of wide data, unless the clusters need more rows.
constexpr Index kMostSampledCells = Index{1} << 22;
/// Beyond this, d x d slopes would dwarf a model that has only weights.
constexpr Index kMostColumnsWithSlopes = 1024;

void check_options(const Data& data, const KMeansOptions& options) {
  const Index k = options.n_clusters;
  require(k >= 1, "n_clusters must be at least 1, not ", k);
  check_limits(k, data.columns());
  if (options.metric == Metric::mahalanobis && options.full_metric)
    check_matrix_limit(k, data.columns());
  require(options.max_iter >= 1, "max_iter must be at least 1, not ", options.max_iter);
  require(options.n_init.value_or(1) >= 1, "n_init must be at least 1");
  require(options.inner_iter.value_or(1) >= 1, "inner_iter must be at least 1");
  require(options.tol >= 0 && std::isfinite(options.tol),
          "tol must be finite and not negative, not ", options.tol);
  const Matrix& init = options.init;
  require(init.size() == 0 || (init.rows() == k && init.cols() == data.columns()),
          "init must have ", k, " rows, one for each cluster, and ", data.columns(), " columns");
  require((init.array().abs() <= kMaxMagnitude).all(), "init must hold finite values of at most ",
          kMaxMagnitude);
  require(
      options.metric != Metric::weighted_cityblock || data.source == nullptr,
      "the weighted_cityblock metric needs medians, which cannot be merged from the chunks of a "
      "Dask array or other data source. Use another metric, or load the rows into memory.");
}

Preparation preparation_for(const Data& data, const KMeansOptions& options) {
  Preparation preparation;
  const bool may_whiten = options.metric == Metric::mahalanobis &&
                          (options.full_metric || data.columns() <= kMostWhitenedColumns);
  // Only a matrix asks for more rows with more columns.
  const Index d = may_whiten ? data.columns() : 0;
  const Index k = options.n_clusters;
  const Index for_clusters =
      std::max(16 * k, std::min(std::max<Index>(2048, 48 * k), kMostSampledCells / data.columns()));
  // Given centres need the sample only to learn about the columns.
  preparation.table_rows = options.init.size() > 0
                               ? std::max<Index>(512, 4 * d)
                               : std::max(for_clusters, std::min(32 * d, 4096 + (4 * d)));
  preparation.survey = {.allow_missing = false,
                        .n_sampled = 2 * preparation.table_rows,
                        .n_distinct = options.n_clusters,
                        .seed = options.seed};
  if (!may_whiten) preparation.redundancy = Redundancy::copies;
  return preparation;
}

Prepared prepared_for(const Data& data, const KMeansOptions& options, Runtime& runtime) {
  Prepared prepared = prepare(data, preparation_for(data, options), runtime);
  if (options.init.size() == 0) widen_point_masses(prepared.table, prepared.profile);
  return prepared;
}

class Fit {
 public:
  Fit(const Data& data, const KMeansOptions& options, Runtime& runtime)
      : data_(data),
        options_(options),
        runtime_(runtime),
        prepared_(prepared_for(data, options, runtime)),
        objective_(objective_of(options.metric, options.per_cluster, prepared_.profile)),
        weight_scale_(weight_scale_of(prepared_.survey)),
        schedule_{options.max_iter, options.tol, options.inner_iter, 1 / weight_scale_} {}

  KMeansSummary summary() { return summarise(options_.init.size() > 0 ? follow() : find()); }

 private:
  [[nodiscard]] Rows all_rows() const {
    return {data_, prepared_.profile.map.kept, weight_scale_, outlier_cost_, runtime_};
  }

  Run follow() {
    Run run({prepared_.profile.map.drop(options_.init), {Matrix::Ones(prepared_.profile.d(), 1)}});
    if (!options_.full_metric && prepared_.profile.d() > kMostWhitenedColumns)
      objective_ = objective_of(options_, run.clusters, prepared_.profile);
    Rows rows = all_rows();
    iterate(rows, objective_, schedule_, run);
    return run;
  }

  Run find() {
    Table table = prepared_.table;
    Run run = search_inliers(table);
    if (table.is_complete) {
      Rows rows(table, runtime_);
      iterate(rows, objective_, schedule_, run);
      return run;
    }
    Clusters start = std::move(run.clusters);
    for (bool has_looked = prepared_.table.is_complete;; has_looked = true) {
      Rows rows = all_rows();
      run = Run(start);
      Schedule first_step = schedule_;
      first_step.max_iter = 1;
      iterate(rows, objective_, first_step, run);
      if (has_looked || run.set_aside < kLeastClusterRows || runtime_.stopped()) {
        iterate(rows, objective_, schedule_, run);
        return run;
      }
      add_far_rows(rows.costliest(objective_, start, kFarRowsAdded), run, table);
      start = search_inliers(table).clusters;
    }
  }

  /// Searches, and drops the table's outliers. It stays complete only if there were none.
  Run search_inliers(Table& table) {
    bool is_whole = table.is_complete;
    for (Index round = 1;; ++round) {
      // Repeats of a row do not help to settle a metric.
      const double n_rows =
          prepared_.table.is_complete ? static_cast<double>(table.rows()) : prepared_.weight();
      Run run = search(table, n_rows, prepared_.profile, options_, runtime_);
      objective_ = objective_of(options_, run.clusters, prepared_.profile);
      const Screening screening = screen(table, objective_, run.clusters, runtime_);
      outlier_cost_ = screening.outlier_cost;
      if (std::ssize(screening.inliers) == table.rows() || round == kMostScreenings ||
          runtime_.stopped()) {
        table.is_complete = is_whole && !screening.is_exceeded;
        return run;
      }
      table = table.subset(screening.inliers);
      is_whole = false;
    }
  }

  /// Together they weigh in the table what all the rows set aside weigh in the data.
  void add_far_rows(const RowSelection& rows, const Run& run, Table& table) const {
    const Index count = (rows.priorities.array() < 0).count();
    const double mass = run.set_aside * table.weights.sum() / run.clusters.mass;
    table.values.conservativeResize(table.rows() + count, Eigen::NoChange);
    table.weights.conservativeResize(table.rows());
    table.values.bottomRows(count) = prepared_.profile.map.drop(rows.values.topRows(count));
    table.weights.tail(count) = mass / rows.weights.head(count).sum() * rows.weights.head(count);
  }

  /// The largest cluster first, unless the start fixed an order.
  [[nodiscard]] std::vector<Index> order_of(const Run& run) const {
    std::vector<Index> order = first_indices(options_.n_clusters);
    if (options_.init.size() > 0) return order;
    std::ranges::stable_sort(order, {}, [&](Index j) {
      return std::pair(static_cast<float>(-run.masses[j] / run.clusters.mass),
                       run.clusters.centres(j, 0));
    });
    return order;
  }

  [[nodiscard]] KMeansSummary summarise(Run run) const {
    const ColumnMap& map = prepared_.profile.map;
    const std::vector<Index> order = order_of(run);
    KMeansModel model;
    model.metric = options_.metric;
    model.centres = map.restore(take_rows(run.clusters.centres, order));
    model.informative_columns = map.kept;
    if (map.drops_some() &&
        (!objective_.is_diagonal() || data_.columns() <= kMostColumnsWithSlopes))
      model.slopes = map.slopes();
    for (const Index j : order) {
      if (options_.per_cluster || model.factors.empty())
        model.factors.push_back(run.clusters.factor(j));
    }
    model.rounding = objective_.rounding;
    model.mean_cost = run.clusters.mean_cost();
    model.outlier_cost = outlier_cost_;
    for (double& inertia : run.history) inertia /= weight_scale_;
    return {
        std::move(model),
        runtime_.termination(run.has_converged ? Termination::converged : Termination::max_iter),
        prepared_.survey.weight, take(run.masses, order) / run.clusters.mass,
        std::move(run.history)};
  }

  const Data& data_;
  const KMeansOptions& options_;
  Runtime& runtime_;
  Prepared prepared_;
  Objective objective_;
  double weight_scale_;
  Schedule schedule_;
  std::optional<double> outlier_cost_;
};

}  // namespace

KMeansSummary fit_kmeans(const Data& data, const KMeansOptions& options, const Control& control) {
  check_options(data, options);
  Runtime runtime(control);
  return Fit(data, options, runtime).summary();
}

}  // namespace mixscout
