// The components that a clustering joins, and their tree.
#pragma once

#include "base/random.hpp"
#include "estimators/clustering/splitting.hpp"
#include "grouping/tree.hpp"
#include "search/trials.hpp"

namespace mixscout {

/// The most rows that a clustering is fitted to. Ask for them in Purpose::sample_rows.
inline constexpr Index kMostClusteringRows = 32'768;

/// A copy of the plan, with no labels, whose objective suits components that are to be joined.
/// `in_subspace` says that the columns are the leading axes of wide data.
Plan plan_for_joining(Plan plan, bool in_subspace = false);

/// The rows that fit_components() should start from.
Index rows_for_components(const Plan& plan);

/// Half the seeds are random rows, which resolve the large groups. The others are spread out by
/// k-means++, and find the small ones.
Fit seeded_fit(const Plan& plan, const RowSet& rows, Index count, Random& random);

/// Starts from more components than groups are likely to need, merges those that do not pay, and
/// splits those that still have a valley inside. The rows are a table with no labels.
ComponentFit fit_components(const Plan& plan, const RowSet& rows, TrialLog& log);

struct ComponentTree {
  std::vector<Join> joins;
  Index n_clusters = 0;  ///< The level that the joining rule chooses.
};

/// `sizes` are the components' rows, in the units of `least_size`.
ComponentTree join_components(const Layout& layout, const Vector& sizes, double least_size,
                              Runtime& runtime);

/// The rows of a table that a cluster needs, unless the user says otherwise.
double least_cluster_mass(const RowSet& rows);

}  // namespace mixscout
