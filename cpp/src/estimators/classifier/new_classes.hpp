// Finds the groups of rows that belong to none of the labelled classes.
#pragma once

#include "estimators/classifier/fine_tree.hpp"
#include "estimators/classifier/folds.hpp"
#include "estimators/classifier/sample.hpp"
#include "mixscout/classifier.hpp"
#include "mixscout/limits.hpp"

namespace mixscout::classifier {

struct NewClassRules {
  std::optional<Index> count;  ///< Empty: those that have enough evidence.
  Index most = kMaxComponents;
  double n_unlabelled = 0;  ///< The weight of the data's unlabelled rows.
};

struct Discovery {
  std::vector<NewClass> classes;  ///< Largest first.
  /// The table's labels, and for the other rows of each new class its number.
  Labels members;

  /// The table with labels on a few rows of each new class, which then is like any other.
  [[nodiscard]] Table seeded(Table table, Index n_known) const;
};

/// `probabilities` are those of the known classes, for each row of the sample.
Discovery find_new_classes(const Sample& sample, const FineTree& tree, const Folds& folds,
                           const Matrix& probabilities, const NewClassRules& rules,
                           Runtime& runtime);

}  // namespace mixscout::classifier
