// Parameters that are known, and so are not estimated: see Mixture::known.
#pragma once

#include <span>

#include "mixscout/fit.hpp"
#include "mixscout/statistics.hpp"

namespace mixscout {

/// Throws std::invalid_argument unless the known values are those that the mixture has.
void validate_known(const Mixture& mixture);

/// By how many the known values lower the number of free parameters.
Index n_known_parameters(const Mixture& mixture);

/// Whether the model can hold the known covariances. Its components must share all or nothing, as
/// one known matrix would otherwise fix a part of every other.
bool can_hold(CovarianceModel model, std::span<const Known> known);

[[nodiscard]] bool has_known_covariance(const Mixture& blank);

/// The known components, and one more if their weights are all known and leave a share over.
/// It is at least 1.
Index fewest_components(const Mixture& blank);

/// Moves the moments of each component with a known mean to that mean, about which its spread is
/// then estimated.
void centre_on_known_means(std::span<const Known> known, std::span<Moments> moments);

/// Writes the known values over the estimates. The free weights keep their ratios.
void impose_known(Mixture& mixture);

}  // namespace mixscout
