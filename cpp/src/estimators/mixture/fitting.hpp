// A whole fit, in the two halves between which clustering and classification do their own work.
#pragma once

#include "em/setting.hpp"

namespace mixscout {

/// Searches or follows the start, and makes the final run. The mixture has the informative columns
/// only. For `proposed` see search().
MixtureSummary fit_informative(const Setting& setting, const Data& data, Runtime& runtime,
                               const Matrix& proposed = {});

/// The mixture on all the data's columns, with its outlier rule.
Mixture on_all_columns(const Setting& setting, Mixture mixture);
/// The same with whatever rule it has already.
Mixture on_all_columns(const Prepared& prepared, const Mixture& mixture);

}  // namespace mixscout
