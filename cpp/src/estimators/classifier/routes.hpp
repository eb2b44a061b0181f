// The ways to fit a classifier. Each leaves its mixtures on the informative columns.
#pragma once

#include "mixscout/classifier.hpp"
#include "search/plan.hpp"

namespace mixscout::classifier {

/// The default: held-out labels choose between a mixture of all the rows and a committee.
ClassifierSummary fit_refereed(const Plan& plan, const Data& data,
                               std::optional<Index> n_new_classes, Runtime& runtime);

/// The default on wide data: the same in a subspace. The mixture that describes the classes, and
/// their tails, have all the columns.
ClassifierSummary fit_in_subspace(const Plan& plan, const Data& data,
                                  std::optional<Index> n_new_classes, Runtime& runtime);

/// Partial-label EM on all the data, with the model that the plan states.
ClassifierSummary fit_stated(Plan plan, const Data& data, std::optional<Index> n_new_classes,
                             Runtime& runtime);

}  // namespace mixscout::classifier
