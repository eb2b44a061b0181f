// A mixture as the kernels evaluate it, and its restriction to some columns.
#pragma once

#include "base/indexing.hpp"
#include "engine/pass_spec.hpp"
#include "mixscout/mixture.hpp"

namespace mixscout {

/// A column that follows from others keeps this share of its variance for itself, so that every
/// covariance can be inverted.
inline constexpr double kOwnShare = 1e-6;

/// The weighted components, with the noise or the outlier rule as the background. For `rounding`
/// see FamilyRules::density. It does not allow float32.
Density density_of(const Mixture& mixture, const Vector& rounding = {});

/// The mixture's parameters for these columns alone, with no outlier rule and nothing known.
Mixture restricted(const Mixture& mixture, const std::vector<Index>& columns);

/// The same with full covariances that hold the relations in Mixture::slopes, if it has any.
Mixture with_relations(Mixture mixture);

/// Makes positive definite what plain maximum likelihood has let collapse.
Mixture invertible(Mixture mixture);

/// Minus half the squared distance from each centre.
Density euclidean_density(Matrix centres);

/// The weighted mean of the components' covariances, as Covariance reads it. If they have factors
/// of their own on wide data, it is only the diagonal.
Matrix pooled_covariance(const Mixture& mixture);

/// These components, in this order. The weights are not normalised.
Mixture with_components(const Mixture& mixture, const std::vector<Index>& components);

}  // namespace mixscout
