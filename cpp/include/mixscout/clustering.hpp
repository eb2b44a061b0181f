// Clusters that may span several components of a mixture.
#pragma once

#include "mixscout/fit.hpp"
#include "mixscout/predictor.hpp"

namespace mixscout {

struct ClusteringOptions {
  /// If these leave the components open, they are made to suit the joining: many, on a sample of
  /// the rows. Otherwise the mixture is the one that fit_mixture gives.
  MixtureOptions mixture;
  std::optional<Index> n_clusters;  ///< Empty: the fit chooses it.
  /// In rows. A smaller group joins another. Empty: 5 rows of the sample, if there are 20.
  std::optional<double> min_cluster_size = std::nullopt;
};

/// A node of the tree. The k components are nodes 0 to k - 1, and join i is node k + i.
struct Join {
  Index left = 0, right = 0;  ///< The left one has fewer rows.
  /// Grows with the rows on both sides and with the gap between them. It never falls.
  double height = 0;
  double separation = 0;  ///< From 0 (no valley between the sides) to 1 (an empty gap).
  /// Whether the left side is so small and so far off that its rows are outliers of the right.
  bool sets_aside = false;
};

/// One level of the tree.
struct Partition {
  Index n_clusters = 0;
  Labels groups;  ///< The cluster of each component.
  /// How distinct its two closest clusters are, from 0 (not at all) to 1.
  double separation = 0;
};

struct ClusteringSummary {
  MixtureSummary mixture;
  Index n_clusters = 0;
  /// Predictor(mixture.mixture, grouping) labels rows. The largest cluster is 0.
  Grouping grouping;
  /// The chosen level first, then the others that stand out, the clearest first.
  std::vector<Partition> solutions;
  std::vector<Join> tree = {};  ///< Empty in a model from version 1 of the file format.
};

MIXSCOUT_EXPORT ClusteringSummary fit_clustering(const Data& data,
                                                 const ClusteringOptions& options = {},
                                                 const Control& control = {});

/// The same fit at another level of its tree.
MIXSCOUT_EXPORT ClusteringSummary cut(ClusteringSummary summary, Index n_clusters);

}  // namespace mixscout
