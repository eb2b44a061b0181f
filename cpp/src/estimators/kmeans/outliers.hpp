// Far outliers, which would use up a cluster or bend the metric.
#pragma once

#include <optional>
#include <vector>

#include "estimators/kmeans/iterate.hpp"

namespace mixscout::kmeans {

/// Fewer far rows than this are outliers, not a cluster.
inline constexpr double kLeastClusterRows = 5;

struct Screening {
  /// Under the clusters that were screened. Empty if too few rows would be left.
  std::optional<double> outlier_cost;
  bool is_exceeded = false;    ///< Whether any row costs more than that.
  std::vector<Index> inliers;  ///< The rows that are not far, even when they cannot hide.
};

/// A far row hides by inflating the metric or by taking a cluster. So the costliest rows and the
/// tiny clusters are judged by a fit to the other rows.
Screening screen(const Table& table, const Objective& objective, const Clusters& clusters,
                 Runtime& runtime);

}  // namespace mixscout::kmeans
