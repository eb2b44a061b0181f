// The search for the number of components, the covariance model and the best optimum.
#pragma once

#include "search/ledger.hpp"

namespace mixscout {

/// Searches the setting's table, then a larger sample, then looks in all the data for rare classes.
/// `whole` is all the data: its E step is done for the result. Each of the `proposed` centres, on
/// the informative columns, seeds a component of one more start.
Fit search(const Problem& whole, const Table& larger_sample, Ledger& ledger,
           const Matrix& proposed = {});

/// A short search on the setting's table, for a second opinion.
Fit quick_search(const Setting& setting, Runtime& runtime);

}  // namespace mixscout
