// Clusters as requests to the mixtures' fused pass, whose scores are minus a multiple of the costs.
#pragma once

#include <optional>

#include "engine/pass_spec.hpp"
#include "estimators/kmeans/metric.hpp"

namespace mixscout::kmeans {

/// The cost of a row is its score times this.
inline double cost_per_score(const Objective& objective) {
  return objective.uses_medians() ? -1 : -2;
}

/// The moments that a mean-based metric needs.
inline MomentOrder order_of(const Objective& objective) {
  return objective.is_diagonal() ? MomentOrder::diagonal : MomentOrder::full;
}

/// The value for Density::allows_float32.
bool suits_float32(const Objective& objective, const Clusters& clusters);

/// Gives each row to the cluster of least cost, or sets it aside. It asks for no moments.
PassSpec cost_request(const Objective& objective, const Clusters& clusters,
                      std::optional<double> outlier_cost = {});

/// As cost_request without the cost of rounding, for Outputs::distances.
PassSpec distance_request(const Objective& objective, const Clusters& clusters);

/// The same labels from k dot products, with scores that are no costs. Empty unless the metric is
/// shared and quadratic, and the clusters are near enough to each other to keep the digits.
std::optional<PassSpec> linear_request(const Objective& objective, const Clusters& clusters);

}  // namespace mixscout::kmeans
