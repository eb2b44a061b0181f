// How much of a metric the rows support: a whole matrix or only its diagonal, and how great a
// weight for a column with many ties.
#pragma once

#include "data/profile.hpp"
#include "estimators/kmeans/metric.hpp"

namespace mixscout::kmeans {

/// With more columns than this, no bounded sample has rows enough for whitening to show groups.
inline constexpr Index kMostWhitenedColumns = 128;

/// Whether whitened rows would show no groups.
inline bool is_wide(Index rows, Index columns) {
  return rows < (2 * columns) + 4 || columns > kMostWhitenedColumns;
}

/// Whether so many rows settle a matrix so well that to learn it does no harm.
bool are_ample(double n_rows, Index n_columns);

/// What a whole matrix gains over a diagonal one, as a multiple of BIC's price for its further
/// entries. Both were fitted to `n_sampled` of `n_rows` rows.
double gain_over_price(const Clusters& whole, const Clusters& diagonal, Index n_sampled,
                       double n_rows);

/// Raises the profile's rounding in columns that mostly hold one value, as pixels and word counts
/// do. Their tiny variance would give them so much weight that their other rows took clusters.
void widen_point_masses(const Table& table, Profile& profile);

/// log det W for a shared matrix, where a column with ties keeps a share of its variance. Otherwise
/// parting a few rare values from a common one gains more than any real group does.
double log_volume_with_ties(const Clusters& clusters, const Table& table, const Profile& profile);

}  // namespace mixscout::kmeans
