// How far a fit can be trusted: the same model fitted to other draws of its rows.
//
// Each function takes the rows and the options of the fit, and copies the rows. Resamples run side
// by side, one to a thread. Weighted and repeated rows count as the observations that a fit takes
// them for. Of the control, only the threads and `poll` are used.
#pragma once

#include <functional>
#include <vector>

#include "mixscout/classifier.hpp"
#include "mixscout/clustering.hpp"
#include "mixscout/kmeans.hpp"
#include "mixscout/sequential.hpp"

namespace mixscout {

struct BootstrapOptions {
  Index n_resamples = 200;
  std::uint64_t seed = 0;
  /// Called on the calling thread now and then, with the number of resamples that are done.
  std::function<void(Index)> on_progress = {};
};

/// The mixture as EM, or CEM, estimates it from each resample, with the components in the fit's
/// order. Their number and covariance model stay, and so do the floors and scales of the data.
/// The options are read for the algorithm, `reg_covar` and `fixed`.
MIXSCOUT_EXPORT std::vector<Mixture> bootstrap_mixture(const Samples& samples,
                                                       const Mixture& fitted,
                                                       const MixtureOptions& options = {},
                                                       const BootstrapOptions& bootstrap = {},
                                                       const Control& control = {});

/// The whole fit is made again, with a new seed, on the 63% of the observations that a resample
/// holds at least once (Hennig, 2007). Each refit then labels all the rows.
struct Stability {
  /// A row for each refit: the Jaccard index of each group and the refit's group most like it.
  Matrix overlaps;
  Labels n_groups;  ///< Of each refit.
  /// For k-means: each refit's centres in the fit's order, spread as those of other data would be.
  std::vector<Matrix> centres;

  [[nodiscard]] Vector mean() const { return overlaps.colwise().mean(); }
};

MIXSCOUT_EXPORT Stability stability(const Samples& samples, const MixtureSummary& fit,
                                    const MixtureOptions& options,
                                    const BootstrapOptions& bootstrap, const Control& control = {});
MIXSCOUT_EXPORT Stability stability(const Samples& samples, const ClusteringSummary& fit,
                                    const ClusteringOptions& options,
                                    const BootstrapOptions& bootstrap, const Control& control = {});
MIXSCOUT_EXPORT Stability stability(const Samples& samples, const ClassifierSummary& fit,
                                    const ClassifierOptions& options,
                                    const BootstrapOptions& bootstrap, const Control& control = {});
MIXSCOUT_EXPORT Stability stability(const Samples& samples, const SequentialSummary& fit,
                                    const SequentialOptions& options,
                                    const BootstrapOptions& bootstrap, const Control& control = {});
MIXSCOUT_EXPORT Stability stability(const Samples& samples, const KMeansSummary& fit,
                                    const KMeansOptions& options, const BootstrapOptions& bootstrap,
                                    const Control& control = {});

}  // namespace mixscout
