// The M step: from statistics to parameters.
#pragma once

#include "mixscout/mixture.hpp"
#include "model/covariance_estimate.hpp"

namespace mixscout {

/// Sets the weights, means and covariances of `mixture`, whose other fields say what to estimate.
/// A component with no more than `least_mass` keeps the mean and covariance that it had.
void maximise(const Statistics& statistics, const Regulariser& regulariser, Mixture& mixture,
              double least_mass = 0);

/// Takes the proportions of the classes from the unlabelled rows alone. The components of one class
/// keep their shares of it.
void take_proportions_from_unlabelled(const Statistics& statistics, Mixture& mixture);

/// The part of the log-likelihood that labelled rows owe to their classes' proportions.
double label_log_likelihood(const Statistics& statistics, const Mixture& mixture);

}  // namespace mixscout
