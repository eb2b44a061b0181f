// The tree of joins: its order, and its levels.
#pragma once

#include "grouping/joining.hpp"
#include "mixscout/clustering.hpp"

namespace mixscout {

/// Makes the links inside clusters first, then those between them. Within each kind, the join of
/// least height is next, so the last k - 1 joins part the k most substantial groups. `sizes` are
/// the components' rows.
std::vector<Join> tree_of(std::vector<Link> links, const Vector& sizes, double least_size);

/// Throws std::invalid_argument unless the joins make one tree of k components.
void check_tree(const std::vector<Join>& tree, Index k);

/// The level with so many clusters, which are numbered by falling weight.
Grouping grouping_at(const std::vector<Join>& tree, const Vector& weights, Index n_clusters);

/// The separation of the closest two of so many clusters; 1 if there is only one.
double separation_at(const std::vector<Join>& tree, Index n_clusters);

/// The numbers of clusters at which the next join is much higher than the last, clearest first.
std::vector<Index> levels_that_stand_out(const std::vector<Join>& tree);

}  // namespace mixscout
