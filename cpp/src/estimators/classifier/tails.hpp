// The chance that a member of a class lies as far out as a given row.
#pragma once

#include "estimators/classifier/sample.hpp"
#include "estimators/classifier/tail_law.hpp"
#include "mixscout/classifier.hpp"

namespace mixscout::classifier {

/// Fits each class's law to the distances of held-out rows, outliers apart. The mixture was fitted
/// under the plan, and `classes` has the class of each of its components.
ClassTails fit_tails(const Plan& plan, const Sample& sample, const Mixture& mixture,
                     const Labels& classes, Runtime& runtime);

/// The tails that normal components with this mixture's means and covariances would have.
ClassTails normal_tails(const Mixture& mixture);

class TailLaws {
 public:
  /// Throws std::invalid_argument unless the tails suit so many columns and classes.
  TailLaws(const ClassTails& tails, Index n_columns, Index n_classes);

  /// For rows of these classes; 0 for those of none.
  [[nodiscard]] Vector operator()(const Matrix& rows, const Labels& classes) const;

 private:
  Distances distances_;
  Vector scales_, freedoms_;
  std::vector<TailLaw> laws_;  ///< For rows with no gap.
};

}  // namespace mixscout::classifier
