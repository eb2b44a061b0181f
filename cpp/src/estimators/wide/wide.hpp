// Fits to wide data: the groups are found in a subspace, and their parameters on all the columns.
//
// On all the columns a component costs so much that a criterion misses real groups, and a factor
// explains several groups as cheaply as one more component explains one.
#pragma once

#include "mixscout/clustering.hpp"
#include "search/trials.hpp"

namespace mixscout {

/// What search() is to narrow data.
Fit search_wide(const Plan& plan, const Data& data, const RowSet& whole, TrialLog& log);

/// The clusters and their tree are those of the subspace. With `is_open` so are the components;
/// otherwise they are those that the plan states.
ClusteringSummary cluster_wide(const Plan& plan, const Data& data, const ClusteringOptions& options,
                               bool is_open, Runtime& runtime);

}  // namespace mixscout
