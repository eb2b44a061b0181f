// The clustering inside a fit to wide data.
#pragma once

#include "base/runtime.hpp"
#include "mixscout/clustering.hpp"

namespace mixscout {

/// As fit_clustering, for the points of a subspace.
ClusteringSummary cluster_subspace(const Data& data, const ClusteringOptions& options,
                                   Runtime& runtime);

}  // namespace mixscout
