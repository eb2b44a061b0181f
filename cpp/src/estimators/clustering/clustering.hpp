// A clustering as a part of another call.
#pragma once

#include "base/runtime.hpp"
#include "mixscout/clustering.hpp"

namespace mixscout {

ClusteringSummary fit_clustering(const Data& data, const ClusteringOptions& options,
                                 Runtime& runtime);

}  // namespace mixscout
