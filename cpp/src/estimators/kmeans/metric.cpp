#include "estimators/kmeans/metric.hpp"

#include <cmath>

#include "base/covariance.hpp"

namespace mixscout::kmeans {
namespace {

/// Adds the metric that is best for this spread, and its part of J.
void add_metric(const Objective& objective, const Matrix& spread, Clusters& clusters) {
  const auto d = static_cast<double>(spread.rows());
  const Matrix root = objective.uses_medians() ? spread : Covariance(spread).cholesky();
  const double size = std::exp(sum_of_logs(Factor(root).diagonal()) / d);
  clusters.factors.emplace_back(size * Factor(root).inverse());
  clusters.inertia += d * (objective.uses_medians() ? size : size * size);
}

}  // namespace

Groups groups_of(std::vector<Moments> moments) {
  const Index k = std::ssize(moments);
  Groups groups{Vector(k), Matrix(k, moments[0].mean.size()), {}};
  for (Index j = 0; j < k; ++j) {
    groups.masses[j] = moments[j].mass;
    groups.centres.row(j) = moments[j].mean;
    if (moments[j].scatter.size() > 0) groups.spreads.push_back(std::move(moments[j].scatter));
  }
  return groups;
}

Clusters best_clusters(const Objective& objective, const Groups& groups) {
  Clusters clusters{groups.centres, {}, 0, groups.masses.sum()};
  Matrix pooled = groups.spreads[0];
  for (std::size_t j = 1; j < groups.spreads.size(); ++j) pooled += groups.spreads[j];
  add_to_diagonal(pooled, clusters.mass * objective.rounding);

  // Too few rows cannot settle a metric. Pseudo-rows make up for those that are lacking: of the
  // pooled variances for the pooled spread, and of the pooled spread for a cluster's own.
  const double needed = objective.is_diagonal() ? 2 : static_cast<double>(pooled.rows()) + 2;
  const double freedom = std::max(1.0, clusters.mass - static_cast<double>(clusters.k()));
  if (!objective.is_diagonal() && freedom < needed) pooled.diagonal() *= needed / freedom;
  if (!objective.per_cluster) {
    add_metric(objective, pooled, clusters);
    return clusters;
  }
  const Matrix one_row = pooled / std::max(freedom, needed);
  for (Index j = 0; j < clusters.k(); ++j) {
    const double lacking = std::max(0.0, needed - (groups.masses[j] - 1));
    Matrix spread = groups.spreads[j] + (lacking * one_row);
    add_to_diagonal(spread, groups.masses[j] * objective.rounding);
    // A cluster of one tied value would otherwise take a sliver of any other at almost no cost.
    // Its width is at least the pooled width over the root of its size.
    const Vector least = (objective.uses_medians() ? std::sqrt(groups.masses[j]) : 1) *
                         Covariance(one_row).variances();
    add_to_diagonal(
        spread,
        (least - Covariance(spread).variances()).cwiseMax(0).cwiseProduct(objective.has_ties));
    add_metric(objective, spread, clusters);
  }
  return clusters;
}

}  // namespace mixscout::kmeans
