// Single-row transfers, which get past the fixed points of the loop on small data.
#pragma once

#include "estimators/kmeans/iterate.hpp"

namespace mixscout::kmeans {

/// For the shared Mahalanobis metric: moves one row at a time while that lowers det W. If any
/// moves, the run gains one iteration.
void polish(const Table& table, const Objective& objective, Run& run, Runtime& runtime);

}  // namespace mixscout::kmeans
