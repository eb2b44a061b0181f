#include "mixscout/clustering.hpp"

#include <algorithm>

#include "base/require.hpp"
#include "estimators/clustering/group_fit.hpp"
#include "estimators/mixture/planning.hpp"

namespace mixscout {
namespace {

constexpr Index kRunnersUpEachWay = 3;

Partition partition_of(const GroupFit& fit, Index count) {
  return {
      count,
      grouping_of(fit.closeness, fit.hierarchy.groups(count), fit.summary.mixture.n_components())
          .groups,
      1 / (1 + fit.hierarchy.closeness_at(count))};
}

}  // namespace

ClusteringSummary fit_clustering(const Data& data, const ClusteringOptions& options,
                                 const Control& control) {
  const Index wanted = options.n_clusters.value_or(1);
  require(wanted >= 1, "n_clusters must be at least 1, not ", wanted);
  Runtime runtime(control);
  const Plan plan = make_plan(data, options.mixture, runtime, {.least_groups = wanted});
  GroupFit fit = fit_groups(plan, data, {.least_groups = wanted}, runtime);
  const Hierarchy& hierarchy = fit.hierarchy;
  require(wanted <= hierarchy.most_groups(), "the mixture ended with ", hierarchy.most_groups(),
          " components, too few for n_clusters=", wanted);

  ClusteringSummary summary;
  summary.n_clusters = options.n_clusters.value_or(hierarchy.natural_groups());
  summary.solutions = {partition_of(fit, summary.n_clusters)};
  for (Index step = 1; step <= kRunnersUpEachWay; ++step) {
    for (const Index count : {summary.n_clusters - step, summary.n_clusters + step}) {
      if (count >= 1 && count <= hierarchy.most_groups())
        summary.solutions.push_back(partition_of(fit, count));
    }
  }
  summary.grouping = grouping_of(fit.closeness, hierarchy.groups(summary.n_clusters),
                                 fit.summary.mixture.n_components());
  summary.mixture = std::move(fit.summary);
  return summary;
}

}  // namespace mixscout
