// The largest inputs that the library accepts. Anything beyond is refused before work starts.
#pragma once

#include "mixscout/covariance_model.hpp"

namespace mixscout {

inline constexpr Index kMaxColumns = 8192;
/// Data with more columns is wide: see docs/wide-data.md.
inline constexpr Index kMaxNarrowColumns = 64;
inline constexpr Index kMaxFactors = 256;
inline constexpr Index kMaxComponents = 1024;
/// Bounds the size of a set of covariances (256 MiB): k d^2 if they are full, k d r with r factors.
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

/// The same for kMaxCovarianceCells. The default model is that of full matrices.
MIXSCOUT_EXPORT void check_matrix_limit(Index n_components, Index n_columns,
                                        CovarianceModel model = {});

/// The most components that the two allow.
MIXSCOUT_EXPORT Index most_components(Index n_columns, CovarianceModel model);

}  // namespace mixscout
