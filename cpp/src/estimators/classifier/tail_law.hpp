// The tail and the quantiles of a squared Mahalanobis distance.
#pragma once

#include "mixscout/sequential.hpp"

namespace mixscout::classifier {

/// The law of a squared distance in d columns, under a covariance with so many degrees of freedom
/// (at least d): chi-square, or Hotelling's multiple of F.
class TailLaw {
 public:
  TailLaw(Distribution distribution, Index d, double freedom);

  [[nodiscard]] double tail(double square) const;
  /// The square whose tail this is: 0 for 1 or more, and infinite for 0 or less.
  [[nodiscard]] double quantile(double probability) const;

 private:
  Distribution distribution_;
  Index d_;
  double freedom_;
  double log_beta_ = 0;  ///< Of half the F law's two degrees of freedom.
};

}  // namespace mixscout::classifier
