// The starts, which decide the result.
#pragma once

#include "data/profile.hpp"
#include "estimators/kmeans/iterate.hpp"

namespace mixscout::kmeans {

Objective objective_of(Metric metric, bool per_cluster, const Profile& profile);

/// The best run on the table, from a divisive start, k-means++ starts, and moves that split one
/// cluster and join two others. No step depends on the columns' units. For the Mahalanobis metric,
/// a start that depends on the axes counts only if it is clearly better than all the others.
Run search(const Table& table, const Profile& profile, const KMeansOptions& options,
           Runtime& runtime);

}  // namespace mixscout::kmeans
