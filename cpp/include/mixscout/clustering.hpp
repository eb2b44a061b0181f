// Clusters that may span several components of a mixture.
#pragma once

#include "mixscout/fit.hpp"
#include "mixscout/predictor.hpp"

namespace mixscout {

struct ClusteringOptions {
  MixtureOptions mixture;
  std::optional<Index> n_clusters;  ///< Empty: the fit chooses it.
};

/// One way to join the components.
struct Partition {
  Index n_clusters = 0;
  Labels groups;  ///< The cluster of each component.
  /// How distinct its two closest clusters are, from 0 (not at all) to 1.
  double separation = 0;
};

struct ClusteringSummary {
  MixtureSummary mixture;
  Index n_clusters = 0;
  Grouping grouping;  ///< Predictor(mixture.mixture, grouping) labels rows.
  /// The chosen partition first, then the runners-up, nearest first.
  std::vector<Partition> solutions;
};

MIXSCOUT_EXPORT ClusteringSummary fit_clustering(const Data& data,
                                                 const ClusteringOptions& options = {},
                                                 const Control& control = {});

}  // namespace mixscout
