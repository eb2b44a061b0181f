// Groups too rare for a sample, found among the rows that its mixture explains worst.
#pragma once

#include "estimators/clustering/components.hpp"

namespace mixscout {

/// Each group's rows, on the informative columns and with their weights in the data. `sample` is
/// the table that the components were fitted to. It takes one pass over `all`.
std::vector<Table> far_groups(const Plan& plan, const RowSet& all, const Table& sample,
                              const ComponentFit& fitted);

}  // namespace mixscout
