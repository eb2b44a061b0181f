// One normal component for each class, regularised as in Friedman's discriminant analysis (1989).
#pragma once

#include <limits>
#include <vector>

#include "engine/compiled_pass.hpp"
#include "mixscout/predictor.hpp"
#include "mixscout/statistics.hpp"

namespace mixscout::classifier {

/// What the columns' variances are without the labels.
struct ColumnVariances {
  Vector total;
  Vector local;     ///< Within the fine components. It stands in where the labels show no spread.
  Vector rounding;  ///< The least that any class can have.
};

/// A class of n rows with scatter S has (S + pooled_rows P) / (n - 1 + pooled_rows), where P is the
/// pooled covariance. Its correlations then lose the share `diagonal`, and its variances gain the
/// share `blur` of the total ones, which mutes the columns that differ little between classes.
struct Regularisation {
  static constexpr double kShared = std::numeric_limits<double>::infinity();
  double pooled_rows = kShared;
  double diagonal = 0;
  double blur = 0;
};

/// The classes have equal weights, but for those of no mass.
Mixture normal_classes(const std::vector<Moments>& classes, const ColumnVariances& variances,
                       const Regularisation& regularisation);

/// Squared Mahalanobis distances over the columns that each row has. That from a component is
/// raised by twice the log of the ratio of its class's highest peak to its own, so that a wide and
/// light component does not make everything near.
class Distances {
 public:
  explicit Distances(const Mixture& normal);

  /// From the nearest component; for a labelled row, the nearest of its class.
  [[nodiscard]] Vector operator()(const Matrix& rows, const Labels& labels = {}) const;
  /// The log of that over the number of those columns, which is near 0 for a typical member.
  [[nodiscard]] Vector log_per_column(const Matrix& rows, const Labels& labels = {}) const;

 private:
  Predictor imputer_;
  PassSpec request_;
  CompiledPass pass_;
};

}  // namespace mixscout::classifier
