// Fits a mixture for the sake of its groups rather than its density.
#pragma once

#include "grouping/hierarchy.hpp"
#include "search/plan.hpp"

namespace mixscout {

struct GroupRules {
  Index least_groups = 1;
  double least_distance = 0;  ///< See Closeness.
  Matrix proposed = {};       ///< Centres for one more start, on all the data's columns.
};

struct GroupFit {
  MixtureSummary summary;  ///< On all the data's columns.
  Closeness closeness;
  Hierarchy hierarchy;
};

/// Where the options leave the number of components, the covariances and their regularisation all
/// open, this chooses them to suit groups.
GroupFit fit_groups(Plan plan, const Data& data, const GroupRules& rules, Runtime& runtime);

}  // namespace mixscout
