// The largest inputs that the library accepts. Anything beyond is refused before work starts.
#pragma once

#include "mixscout/types.hpp"

namespace mixscout {

inline constexpr Index kMaxColumns = 1024;
inline constexpr Index kMaxComponents = 1024;
/// Bounds k * d * d, the size of a set of full covariances (256 MiB).
inline constexpr Index kMaxCovarianceCells = Index{1} << 25;
/// Squares of values and of their reciprocals must be representable.
inline constexpr double kMaxMagnitude = 1e100;
/// Beyond this a Poisson log-probability loses its decimals.
inline constexpr double kMaxCount = 1e12;
/// The levels of all categorical columns together.
inline constexpr Index kMaxLevels = 8192;
/// The range of a t law's degrees of freedom.
inline constexpr double kMinDegreesOfFreedom = 0.5;
inline constexpr double kMaxDegreesOfFreedom = 1e6;
inline constexpr double kMaxWeight = 1e15;
inline constexpr int kMaxThreads = 1024;

/// Throws std::invalid_argument, naming the limit, if a model of this size is past one.
MIXSCOUT_EXPORT void check_limits(Index n_components, Index n_columns);

}  // namespace mixscout
