// First models, from seed rows of a table.
#pragma once

#include "em/problem.hpp"

namespace mixscout {

/// The table on a scale where distances mean something: Gaussian columns are standardised, counts
/// take their root and times their log. NaN stays.
Matrix stabilised_values(const Setting& setting, const Matrix& values);

/// A blank mixture of k components, the first of which belong to the labelled classes.
Mixture blank_with_classes(const Setting& setting, CovarianceModel model, Index k);

class Seeder {
 public:
  /// The problem has a table.
  explicit Seeder(const Problem& problem);

  /// A blank mixture, and the statistics of a partition into k classes (or into as many as there
  /// are different rows). Each labelled class seeds one, and so does each of the `proposed`
  /// centres.
  [[nodiscard]] Fit seed(CovarianceModel model, Index k, Seeding seeding, Random& random,
                         const Matrix& proposed = {}) const;

 private:
  const Problem& problem_;
  Matrix points_;
  Matrix class_centres_;
};

}  // namespace mixscout
