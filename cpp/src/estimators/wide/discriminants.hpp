// The directions in which labelled classes differ, which the leading factors may miss.
#pragma once

#include "estimators/wide/subspace.hpp"

namespace mixscout {

struct Discriminants {
  Matrix axes;  ///< d x t. There may be none.
  /// A row for each row at hand. Added to a labelled row's place along the axes, it gives the place
  /// that the row would have if it had been left out. Without it the labelled rows would lie
  /// further out than the others, by their own pull on their class's mean.
  Matrix corrections;
};

/// Fisher's discriminants under the covariance of `whole`, as far as they stand out from chance.
Discriminants discriminants_of(const RowsAtHand& hand, const Mixture& whole, Index n_classes,
                               Index most);

}  // namespace mixscout
