// Covariances drawn toward one common shape: regularised discriminant analysis (Friedman, 1989).
//
//   covariance_j = own_j * scatter_j / mass_j + (1 - own_j) * volume_j * shape
//
// That fits a density less well than free covariances do, and real groups better.
#pragma once

#include <span>
#include <vector>

#include "mixscout/covariance_model.hpp"
#include "mixscout/statistics.hpp"

namespace mixscout {

struct Shrinkage {
  /// What even a large component keeps, so that none can collapse onto the tied values of a column.
  double most_own_share = 0.95;
  /// How far, in logs, the common shape is scaled to a component's own volume. Above 0 a core stays
  /// tight beside its halo; below 1 few components are spent on the shells of heavy tails.
  double volume_power = 0.3;
  /// A component pays for so many more parameters in each column. In many columns a real group has
  /// many small ways of not being normal, and none of them should buy a component.
  double surcharge = 0.4;
  /// These columns are independent of all others within a component, as in latent class analysis.
  std::vector<Index> uncorrelated = {};

  [[nodiscard]] Index n_correlated(Index d) const { return d - std::ssize(uncorrelated); }

  /// The common shape counts for as many rows as a covariance has parameters.
  [[nodiscard]] double own_share(CovarianceModel model, double mass, Index d) const {
    return most_own_share * mass /
           (mass + static_cast<double>(model.n_parameters(1, n_correlated(d))));
  }
};

/// The model says only whether they are diagonal. `floor` is added to every variance.
std::vector<Matrix> shrunk_covariances(CovarianceModel model, std::span<const Moments> moments,
                                       const Vector& floor, const Shrinkage& shrinkage);

}  // namespace mixscout
