// Factor covariances: diag(noise) + L L' (Ghahramani and Hinton, 1996; McLachlan and Peel, 2000).
//
// On few columns they run on the kernels for full covariances. On wide data a pass sums only a
// sketch of each scatter, and so each M step is also one step of subspace iteration.
#pragma once

#include <algorithm>

#include "engine/pass_spec.hpp"
#include "mixscout/limits.hpp"
#include "mixscout/mixture.hpp"
#include "model/covariance_estimate.hpp"

namespace mixscout {

/// With less of a column's variance, the noise is lost in the rounding errors of the factors.
inline constexpr double kLeastNoiseShare = 1e-12;

inline bool is_sketched(CovarianceModel model, Index n_columns) {
  return model.has_factors() && n_columns > kMaxNarrowColumns;
}

/// Subspace iteration is slow to tell the weakest factor from the next direction. So while a fit
/// runs, its covariances may hold spare factors, up to so many in all, that are too weak to count.
inline Index with_spare(Index rank) {
  return std::min(rank + std::max<Index>(2, rank / 3), kMaxFactors);
}
Mixture without_spare_factors(Mixture mixture);

/// The directions along which a pass sketches the scatter of a component.
Matrix probes_of(const Matrix& covariance);
/// Those of each component, or one set if the covariance is shared.
std::vector<Matrix> probes_of(const Mixture& mixture);

/// As Gaussian::quadratic_density, for a sketched mixture.
Density low_rank_density(const Mixture& mixture, const Vector& rounding, Vector* added_distances);

/// As estimate_covariances, for a model with factors. The scatters are full or sketched; a plain
/// diagonal gives loadings of 0. The factors come strongest first.
std::vector<Matrix> estimate_factors(CovarianceModel model, std::span<const Moments> moments,
                                     const Prior& prior, std::span<const Matrix> previous);

/// Entry r is about the log determinant that an estimate would have with its first r factors alone.
Vector log_determinants_by_rank(const Matrix& covariance);

}  // namespace mixscout
