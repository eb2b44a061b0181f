#include "estimators/kmeans/search.hpp"

#include <algorithm>
#include <cmath>

#include "base/covariance.hpp"
#include "base/indexing.hpp"
#include "data/seeds.hpp"
#include "estimators/kmeans/divider.hpp"
#include "estimators/kmeans/pursuit.hpp"
#include "estimators/kmeans/support.hpp"
#include "estimators/kmeans/transfers.hpp"

namespace mixscout::kmeans {
namespace {

constexpr Index kDefaultStarts = 20;
constexpr Index kBatch = 4;
constexpr Index kStartsBudget = 6'000'000;
/// Beyond this many rows for each column, one row barely moves the centres or the metric.
constexpr Index kMostPolishedRows = 100;
/// The best splits that are tried before the moves give up.
constexpr Index kMoveAttempts = 2;
constexpr Index kFinalists = 6;
/// Pursuit is for a few groups among many columns.
constexpr Index kMostPursuedGroups = 8;
constexpr Index kPursuedDirections = 24;
/// A start that depends on the axes counts only if it multiplies det W by less than this.
constexpr double kClearGain = 0.8;
/// A whole matrix is searched if from the diagonal's optimum it gains this share of its price.
constexpr double kHopefulShare = 0.5;

Schedule schedule_of(const KMeansOptions& options) {
  return {options.max_iter, std::max(options.tol, 1e-4), options.inner_iter, {}};
}

bool is_better(const Run& run, const Run& other, double margin = 1e-9) {
  return run.inertia() < other.inertia() * (1 - margin);
}

/// Sorts the rows by their distance from the mean, which no affine map changes.
Table in_metric_order(const Table& table, const Clusters& whole) {
  const Vector keys = Factor(whole.factors[0])
                          .apply(table.values.rowwise() - whole.centres.row(0))
                          .rowwise()
                          .squaredNorm();
  std::vector<Index> order = first_indices(table.rows());
  std::ranges::stable_sort(order, {}, [&](Index row) { return static_cast<float>(keys[row]); });
  return table.subset(order);
}

/// Searches under the shared, mean-based relative of the metric, whose steps are the quickest and
/// the least prone to poor optima.
class Search {
 public:
  Search(const Table& table, const Profile& profile, const KMeansOptions& options, Runtime& runtime)
      : options_(options),
        runtime_(runtime),
        objective_(objective_of(
            options.metric == Metric::mahalanobis ? options.metric : Metric::weighted_euclidean,
            false, profile)),
        schedule_(schedule_of(options)),
        is_wide_(is_wide(table.rows(), profile.d())),
        whole_(Divider(table, objective_, profile.scale, runtime).clusters()),
        table_(table.is_complete && !is_wide_ ? in_metric_order(table, whole_) : table),
        divider_(table_, objective_, profile.scale, runtime),
        random_(options.seed) {
    // Whitening would leave such rows all equally far apart.
    if (is_wide_) whole_.factors[0] = profile.scale.cwiseInverse();
  }

  /// The different optima that were found, best first.
  std::vector<Run> optima() && {
    while (divider_.size() < options_.n_clusters && !runtime_.stopped() && divider_.split()) {
    }
    if (divider_.size() == options_.n_clusters) {
      keep(descend(divider_.clusters()));
      improve();
    }
    const Index n_starts =
        options_.n_clusters == 1 ? 0 : options_.n_init.value_or(default_starts());
    for (Index done = 0; done < n_starts && (runs_.empty() || !runtime_.stopped());) {
      const Index count = runtime_.stopped() ? 1 : std::min(kBatch, n_starts - done);
      seed(whole_.factors[0], count);
      done += count;
      if (!options_.n_init && 2 * n_agreeing_ > done + 1) return std::move(runs_);
    }
    // Groups that stand out only in the learned metric are easily seeded there.
    if (n_starts > 0 && !is_wide_ && !runtime_.stopped())
      seed(Matrix(runs_[0].clusters.factors[0]), kBatch);
    improve();
    if (!objective_.is_diagonal() && !is_wide_ && !runtime_.stopped()) pursue();
    return std::move(runs_);
  }

 private:
  /// Fewer where each is costly: with many clusters or columns, random starts rarely beat the
  /// moves.
  [[nodiscard]] Index default_starts() const {
    const Index step_cost =
        table_.values.size() * (options_.n_clusters + (table_.values.cols() / 8));
    return std::clamp(kStartsBudget / step_cost, kBatch, kDefaultStarts);
  }

  [[nodiscard]] Run descend(Clusters start) const {
    Run run = run_from(std::move(start), table_, objective_, schedule_, runtime_);
    if (!objective_.is_diagonal() && !is_wide_ && std::ssize(run.history) < schedule_.max_iter &&
        table_.rows() <= kMostPolishedRows * table_.values.cols() && table_.rows() <= 2048) {
      polish(table_, objective_, run, runtime_);
    }
    return run;
  }

  /// Returns whether the run is the best so far.
  bool keep(Run run) {
    runtime_.report({++n_runs_, Stage::search, options_.n_clusters, run.inertia()});
    const auto place =
        std::ranges::find_if(runs_, [&](const Run& kept) { return !is_better(kept, run); });
    const bool is_first = place == runs_.begin();
    if (place != runs_.end() && !is_better(run, *place)) {
      n_agreeing_ += is_first ? 1 : 0;
      return false;
    }
    if (is_first) n_agreeing_ = 1;
    runs_.insert(place, std::move(run));
    if (std::ssize(runs_) > kFinalists) runs_.pop_back();
    return is_first;
  }

  /// k-means++ starts in the factor's metric.
  void seed(const Matrix& factor, Index count) {
    const Matrix points = Factor(factor).apply(table_.values.rowwise() - whole_.centres.row(0));
    const std::uint64_t key = random_.key();
    std::vector<Run> runs(count, Run(Clusters{}));
    runtime_.parallel_for(
        count,
        [&](Index i) {
          Random random(derive(key, i));
          const Matrix seeds =
              choose_seeds(points, table_.weights, options_.n_clusters, random).centres;
          // Rows that the metric cannot tell apart give too few seeds; the rest are reseeded.
          Matrix centres = whole_.centres.replicate(options_.n_clusters, 1);
          centres.topRows(seeds.rows()) += Factor(Factor(factor).inverse()).apply(seeds);
          runs[i] = descend({std::move(centres), {factor}});
        },
        table_.values.size() > 2048);
    for (Run& run : runs) keep(std::move(run));
  }

  void pursue() {
    const Index k = options_.n_clusters;
    const Index d = table_.values.cols();
    if (k < 2 || k > kMostPursuedGroups || d < 3) return;
    const Pursuit pursuit(table_, whole_);
    bool has_gained = false;
    for (Clusters& start :
         pursuit.starts(pursuit.random_directions(kPursuedDirections, random_), k, 3)) {
      has_gained = keep(descend(std::move(start))) || has_gained;
    }
    const double margin = 1 - std::pow(kClearGain, 1 / static_cast<double>(d));
    for (Clusters& start : pursuit.starts(pursuit.principal_directions(), k, 2)) {
      Run run = descend(std::move(start));
      if (is_better(run, runs_[0], margin)) has_gained = keep(std::move(run));
    }
    if (has_gained) improve();
  }

  /// Splits one cluster and joins two others, for as long as that helps.
  void improve() {
    const Index k = options_.n_clusters;
    Index failures = 0;
    for (Index move = 0; k > 1 && move < 2 * k + kMoveAttempts && failures < kMoveAttempts;
         ++move) {
      if (runtime_.stopped()) return;
      divider_.adopt(runs_[0].clusters);
      if (!divider_.split(failures)) return;
      divider_.merge();
      Run run = descend(divider_.clusters());
      const bool helps = is_better(run, runs_[0], 1e-4);
      if (is_better(run, runs_[0])) keep(std::move(run));
      failures = helps ? 0 : failures + 1;
    }
  }

  const KMeansOptions& options_;
  Runtime& runtime_;
  Objective objective_;
  Schedule schedule_;
  bool is_wide_;
  Clusters whole_;  ///< All rows as one cluster.
  Table table_;
  Divider divider_;
  Random random_;
  std::vector<Run> runs_;
  Index n_runs_ = 0;
  Index n_agreeing_ = 0;  ///< The starts that reached the best J.
};

/// Search::optima(). A table that is thin for a whole matrix is first searched under a diagonal
/// one, which gives a start that whitening would hide, and may be all that the rows support.
std::vector<Run> supported_optima(const Table& table, double n_rows, const Profile& profile,
                                  const KMeansOptions& options, Runtime& runtime) {
  const Index d = profile.d();
  if (options.metric != Metric::mahalanobis || options.full_metric || d == 1 ||
      (are_ample(static_cast<double>(table.rows()), d) && !is_wide(table.rows(), d)))
    return Search(table, profile, options, runtime).optima();

  const bool is_supported = are_ample(n_rows, d) && !is_wide(table.rows(), d);
  KMeansOptions by_columns = options;
  by_columns.metric = Metric::weighted_euclidean;
  if (is_supported) by_columns.n_init = 1;
  std::vector<Run> diagonal = Search(table, profile, by_columns, runtime).optima();
  if (is_wide(table.rows(), d)) return diagonal;
  const Clusters& plain = diagonal[0].clusters;
  const auto pays = [&](const Run& run, double share) {
    return is_supported || gain_over_price(run.clusters, plain, table.rows(), n_rows) > share;
  };
  Run led = run_from({plain.centres, plain.factors}, table,
                     objective_of(options.metric, false, profile), schedule_of(options), runtime);
  if (!pays(led, kHopefulShare)) return diagonal;
  std::vector<Run> whole;
  if (!runtime.stopped()) whole = Search(table, profile, options, runtime).optima();
  // With ample rows the result should not depend on the axes.
  const double margin = is_supported ? std::log(kClearGain) : 0;
  if (whole.empty() || log_volume_with_ties(led.clusters, table, profile) <
                           log_volume_with_ties(whole[0].clusters, table, profile) + margin)
    whole = {std::move(led)};
  return pays(whole[0], 1) ? whole : diagonal;
}

}  // namespace

Objective objective_of(Metric metric, bool per_cluster, const Profile& profile) {
  Objective objective{metric, per_cluster, profile.rounding, profile.steps.cwiseSign()};
  // A uniform error is a quarter of the step on average. The root keeps it above zero.
  if (objective.uses_medians()) {
    objective.rounding = (profile.steps / 4).cwiseMax(profile.rounding.cwiseSqrt() / 2);
  }
  return objective;
}

Objective objective_of(const KMeansOptions& options, const Clusters& clusters,
                       const Profile& profile) {
  const bool is_cut =
      options.metric == Metric::mahalanobis && clusters.factors[0].cols() < profile.d();
  return objective_of(is_cut ? Metric::weighted_euclidean : options.metric, options.per_cluster,
                      profile);
}

Run search(const Table& table, double n_rows, const Profile& profile, const KMeansOptions& options,
           Runtime& runtime) {
  std::vector<Run> runs = supported_optima(table, n_rows, profile, options, runtime);
  const Objective objective = objective_of(options, runs[0].clusters, profile);
  if (!objective.per_cluster && !objective.uses_medians()) return std::move(runs[0]);

  runtime.parallel_for(
      std::ssize(runs),
      [&](Index i) {
        const Clusters& shared = runs[i].clusters;
        runs[i] = run_from({shared.centres, shared.factors}, table, objective, schedule_of(options),
                           runtime);
      },
      table.values.size() > 2048);
  // Many metrics can fit noise, so another start must gain more than noise can to displace the
  // best shared solution: about a unit of log-likelihood for each of their parameters.
  const auto d = static_cast<double>(profile.d());
  const double n_parameters =
      static_cast<double>(options.n_clusters) * (objective.is_diagonal() ? d : d * (d + 1) / 2);
  const double margin =
      objective.per_cluster ? std::min(0.5, 2 * n_parameters / (d * table.weights.sum())) : 1e-9;
  const auto best = std::ranges::min_element(runs, {}, &Run::inertia);
  return std::move(is_better(*best, runs[0], margin) ? *best : runs[0]);
}

}  // namespace mixscout::kmeans
