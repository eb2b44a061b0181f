// Starts for groups that lie side by side along one direction among many.
#pragma once

#include <vector>

#include "base/random.hpp"
#include "data/table.hpp"
#include "estimators/kmeans/metric.hpp"

namespace mixscout::kmeans {

/// In whitened rows such groups show only as a direction of low kurtosis. With many columns the
/// eigenvectors of the divisive start miss it, so this descends on the kurtosis from several
/// places.
class Pursuit {
 public:
  /// `whole` is all the rows as one cluster, under the Mahalanobis metric. It must outlive this.
  Pursuit(const Table& table, const Clusters& whole);

  /// Directions, in rows, that no affine map changes: toward rows of the table.
  [[nodiscard]] Matrix random_directions(Index count, Random& random) const;
  /// The longest and shortest principal axes of the standardised columns.
  [[nodiscard]] Matrix principal_directions() const;

  /// k centres along each of the `count` best different directions that these lead to.
  [[nodiscard]] std::vector<Clusters> starts(Matrix directions, Index k, Index count) const;

 private:
  const Clusters& whole_;
  double unit_;    ///< The deviation in every direction, after the factor.
  Matrix points_;  ///< Of unit covariance.
  Vector shares_;
};

}  // namespace mixscout::kmeans
