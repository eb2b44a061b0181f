// The clustering's components and tree, fitted without the labels.
#pragma once

#include "mixscout/clustering.hpp"
#include "search/plan.hpp"

namespace mixscout::classifier {

struct FineTree {
  /// The working sample, and the rows of any far groups that are too rare for it.
  Table table;
  Mixture components;
  Matrix responsibilities;
  std::vector<Join> joins;
  Labels clusters;  ///< Of each component, at the level that the clustering chooses.
};

FineTree fine_tree_of(const Plan& base, const Data& data, Runtime& runtime);

}  // namespace mixscout::classifier
