// Components that only make up for a constrained covariance model.
#pragma once

#include "search/refiner.hpp"

namespace mixscout {

/// When classes differ a little in shape, a model that forbids it can beat the right one by giving
/// some classes two overlapping components. This merges those under the richest model. If that
/// predicts better, the fit takes the smaller k, with the model that the criterion prefers there.
void remove_patches(const Refiner& refiner, Fit& fit);

/// By AIC, which estimates the likelihood of new rows.
inline bool predicts_better(const Fit& a, const Fit& b) {
  return a.statistics.log_likelihood - b.statistics.log_likelihood >
         static_cast<double>(a.mixture.n_parameters() - b.mixture.n_parameters());
}

}  // namespace mixscout
