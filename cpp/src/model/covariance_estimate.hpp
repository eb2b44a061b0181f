// From scatters to covariances: the one home of the covariance constraints and floors.
#pragma once

#include <span>
#include <vector>

#include "mixscout/covariance_model.hpp"
#include "mixscout/statistics.hpp"

namespace mixscout {

/// What keeps a component from collapsing.
struct Regulariser {
  /// Gaussian: added to each variance. Other families: the least mean of each column.
  Vector floor;
  /// Whether the floor is the variance of rounding errors, which then enter the objective too, and
  /// small components borrow from the pooled covariance. If not, it is scikit-learn's reg_covar.
  bool automatic = false;
  /// Whether every covariance is drawn toward the pooled one, whatever its component's size. That
  /// fits the density less well and real groups better.
  bool pools = false;
};

/// With Regulariser::pools, the share of a component's covariance that comes from its own rows.
double own_share(CovarianceModel model, double mass, Index d);

/// The covariances that maximise the likelihood of the moments under the model. `previous` starts
/// the inner iteration of the models that need one; it may be empty.
std::vector<Matrix> estimate_covariances(CovarianceModel model, std::span<const Moments> moments,
                                         const Regulariser& regulariser,
                                         std::span<const Matrix> previous);

}  // namespace mixscout
