// The two thresholds, as distances.
#pragma once

#include <cmath>

#include "estimators/classifier/tail_law.hpp"

namespace mixscout::sequential {

/// The distance at which a row's tail probability crosses a level.
///
/// Under the F law it falls a little with every accepted row. So it is bracketed for a range of
/// degrees of freedom, and only the rare row inside the bracket needs the tail function.
class Threshold {
 public:
  Threshold(Distribution distribution, Index d, double level, double freedom)
      : distribution_(distribution), d_(d), level_(level) {
    bracket(freedom);
  }

  /// The degrees of freedom only ever grow.
  void follow(double freedom) {
    if (distribution_ == Distribution::f && freedom > most_freedom_) bracket(freedom);
  }

  /// Whether the tail probability at this distance is at least the level.
  [[nodiscard]] bool is_within(double distance, double freedom) const {
    if (distance <= least_ || distance > most_) return distance <= least_;
    return classifier::TailLaw(distribution_, d_, freedom).tail(distance * distance) >= level_;
  }

  [[nodiscard]] double least() const { return least_; }
  [[nodiscard]] double most() const { return most_; }

 private:
  void bracket(double freedom) {
    const auto at = [&](double own) {
      return std::sqrt(classifier::TailLaw(distribution_, d_, own).quantile(level_));
    };
    most_freedom_ = 1.25 * freedom;
    most_ = at(freedom);
    least_ = distribution_ == Distribution::f ? at(most_freedom_) : most_;
  }

  Distribution distribution_;
  Index d_;
  double level_;
  double most_freedom_ = 0, least_ = 0, most_ = 0;
};

}  // namespace mixscout::sequential
