// From scatters to covariances: the one home of the covariance constraints and floors.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "mixscout/covariance_model.hpp"
#include "mixscout/statistics.hpp"
#include "model/shrinkage.hpp"

namespace mixscout {

/// Draws every covariance toward the pooled one, whatever its component's size. That fits the
/// density less well and real groups better.
struct Pooling {
  double most_own_share = 1;  ///< What even a large component keeps.
  /// How far (in logs) the pool is first scaled to the component's own volume. Above 0 a core stays
  /// tight beside its halo; below 1 no component gains much by shrinking onto tied values.
  double volume_power = 1;
  double surcharge = 0;  ///< Extra parameters that each component pays for.

  /// The share of a component's covariance that comes from its own rows.
  [[nodiscard]] double own_share(CovarianceModel model, double mass, Index d) const {
    const double prior_rows = 4 * static_cast<double>(model.is_diagonal() ? 2 : d + 1);
    return most_own_share * mass / (mass + prior_rows);
  }
};

/// What keeps a component from collapsing. See shrink() for the formulas.
struct Prior {
  /// Gaussian: added to each variance. Other families: the least mean of each column.
  Vector floor;
  /// Whether the floor stands for rounding errors, which then enter the likelihood too, and small
  /// components are shrunk toward the pooled covariance. If not, it is scikit-learn's reg_covar.
  bool automatic = false;
  std::optional<Pooling> pooling = std::nullopt;
  /// If given, it takes the place of the borrowing and of the model's constraints.
  std::optional<Shrinkage> shrinkage = std::nullopt;
};

/// The covariances that maximise the likelihood of the moments under the model. `previous` starts
/// the inner iteration of the models that need one; it may be empty.
std::vector<Matrix> estimate_covariances(CovarianceModel model, std::span<const Moments> moments,
                                         const Prior& prior, std::span<const Matrix> previous);

}  // namespace mixscout
