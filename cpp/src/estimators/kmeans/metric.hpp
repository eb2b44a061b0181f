// The best metric for a partition, and its J.
#pragma once

#include <vector>

#include "mixscout/kmeans.hpp"

namespace mixscout::kmeans {

/// What is minimised.
struct Objective {
  Metric metric = Metric::mahalanobis;
  bool per_cluster = false;
  Vector rounding;  ///< As KMeansModel::rounding.
  Vector has_ties;  ///< 1 or 0 for each column. Only a fit needs it.

  [[nodiscard]] bool is_diagonal() const { return metric != Metric::mahalanobis; }
  [[nodiscard]] bool uses_medians() const { return metric == Metric::weighted_cityblock; }
};

/// A partition, summed up.
struct Groups {
  Vector masses;
  Matrix centres;
  /// Scatters, their diagonals, or sums of absolute deviations: one per group, or only their sum.
  std::vector<Matrix> spreads;
  double set_aside = 0;  ///< The mass of the outliers.
};

Groups groups_of(std::vector<Moments> moments);

struct Clusters {
  Matrix centres;
  std::vector<Matrix> factors;  ///< As KMeansModel::factors.
  double inertia = 0;           ///< J; 0 for a start, which has none yet.
  double mass = 0;              ///< Of the rows that make up J.

  [[nodiscard]] Index k() const { return centres.rows(); }
  [[nodiscard]] double mean_cost() const { return mass > 0 ? inertia / mass : 0; }
  [[nodiscard]] const Matrix& factor(Index j) const { return factors[factors.size() > 1 ? j : 0]; }
};

/// The groups' centres, with the metrics of determinant 1 that minimise J.
Clusters best_clusters(const Objective& objective, const Groups& groups);

}  // namespace mixscout::kmeans
