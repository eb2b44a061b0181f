// Stepwise EM: the E step on a chunk, and the M step on a stream's running statistics.
// Unlike the models inside a batch fit, a stream's has every column, since any may start to vary.
#pragma once

#include "base/runtime.hpp"
#include "mixscout/online.hpp"

namespace mixscout {

/// The statistics of rows under the stream's model, with the floor in their scatters.
Statistics statistics_of(const Stream& stream, const Samples& rows, Runtime& runtime);

/// The statistics that the stream's model would have, had it been fitted to its total weight.
Statistics implied_statistics(const Stream& stream);

/// The statistics of the same rows with each weight multiplied by `factor`.
Statistics scaled(Statistics statistics, double factor);

/// Estimates the stream's model from its running statistics.
void estimate_model(Stream& stream);

/// Gives the stream whichever of the covariance models its running statistics favour.
void choose_covariance_model(Stream& stream, const std::vector<CovarianceModel>& models);

}  // namespace mixscout
