// From scatters to covariances: the one home of the covariance constraints and floors.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "mixscout/covariance_model.hpp"
#include "mixscout/statistics.hpp"
#include "model/shrinkage.hpp"

namespace mixscout {

/// What keeps a component from collapsing. See shrink() for the formulas.
struct Prior {
  /// Gaussian: added to each variance. Other families: the least mean of each column.
  Vector floor;
  /// Whether the floor stands for rounding errors, which then enter the likelihood too, and small
  /// components are shrunk toward the pooled covariance. If not, it is scikit-learn's reg_covar.
  bool automatic = false;
  /// If given, it takes the place of the borrowing and of the model's constraints.
  std::optional<Shrinkage> shrinkage = std::nullopt;
};

/// The rows' worth of a prior that an estimate from `mass` rows borrows. It is large while there
/// are too few rows for `d` dimensions, and then falls so fast that a well fed component, however
/// tight, keeps its own covariance.
double borrowed_rows(double mass, Index d);

/// The covariances that maximise the likelihood of the moments under the model. `previous` starts
/// the inner iteration of the models that need one; it may be empty.
std::vector<Matrix> estimate_covariances(CovarianceModel model, std::span<const Moments> moments,
                                         const Prior& prior, std::span<const Matrix> previous);

}  // namespace mixscout
