// The classifier's entry for callers inside the library.
#pragma once

#include "estimators/clustering/group_fit.hpp"
#include "mixscout/classifier.hpp"

namespace mixscout {

/// `rules` may propose centres for new classes, and keep them a distance from all others.
ClassifierSummary fit_classifier(const Data& data, const ClassifierOptions& options,
                                 GroupRules rules, Runtime& runtime);

}  // namespace mixscout
