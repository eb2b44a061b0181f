// The starts, which decide the result.
#pragma once

#include "data/profile.hpp"
#include "estimators/kmeans/iterate.hpp"

namespace mixscout::kmeans {

Objective objective_of(Metric metric, bool per_cluster, const Profile& profile);

/// That of the options, but with a diagonal matrix if the clusters have only that.
Objective objective_of(const KMeansOptions& options, const Clusters& clusters,
                       const Profile& profile);

/// The best run on the table, from a divisive start, k-means++ starts, and moves that split one
/// cluster and join two others. No step depends on the columns' units. For the Mahalanobis metric,
/// a start that depends on the axes counts only if it is clearly better than all the others,
/// and the matrix is only a diagonal unless the data's `n_rows` support more.
Run search(const Table& table, double n_rows, const Profile& profile, const KMeansOptions& options,
           Runtime& runtime);

}  // namespace mixscout::kmeans
