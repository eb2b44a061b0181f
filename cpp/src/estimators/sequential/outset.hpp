// Step 1 of the book: the estimates from the labelled rows, and the rows to visit.
#pragma once

#include <vector>

#include "data/prepared.hpp"
#include "estimators/sequential/running_classes.hpp"

namespace mixscout::sequential {

/// Classes and rows are whitened: an informative part x is origin + root * z.
struct Outset {
  Vector origin;
  Matrix root;
  RunningClasses classes;
  std::vector<Index> sources;  ///< The unlabelled rows that lack no value, ascending.
  Matrix rows;                 ///< Those rows.

  [[nodiscard]] Matrix means() const {
    return (classes.means() * root.transpose()).rowwise() + origin.transpose();
  }
};

/// Pseudo-rows of the total covariance stand in where the labelled rows give no invertible scatter.
/// For `proposing` they also make up d + 2 degrees of freedom, rounding errors are allowed for, and
/// only a bounded number of evenly spaced rows is kept.
Outset outset_of(const Samples& samples, const Prepared& prepared, bool proposing,
                 Runtime& runtime);

}  // namespace mixscout::sequential
