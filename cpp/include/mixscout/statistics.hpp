// What a pass over rows yields. Statistics of two sets of rows merge with +=.
#pragma once

#include <vector>

#include "mixscout/samples.hpp"

namespace mixscout {

/// The weighted rows of one component.
struct MIXSCOUT_EXPORT Moments {
  double mass = 0;
  double labelled_mass = 0;  ///< The part of the mass that labelled rows gave.
  Vector mean;
  /// Sum of squares about the mean: d x d, its diagonal as d x 1, or empty.
  Matrix scatter;
  /// Heavy tails make far rows count for less in the mean and the scatter. This is the average of
  /// those factors.
  double mean_weight = 1;
  /// Further averages over the rows, which the family defines.
  Vector averages = Vector();
  /// For factor models of wide data, whose `scatter` is a diagonal: a few directions in columns,
  /// and the whole scatter times each. Empty otherwise.
  Matrix probes = Matrix(), products = Matrix();

  Moments& operator+=(const Moments& other);
  /// Multiplies the weight of every row.
  Moments& operator*=(double factor);
};

struct MIXSCOUT_EXPORT Statistics {
  std::vector<Moments> components;
  double background_mass = 0;  ///< Of the noise component, or of the rows set aside.
  double log_likelihood = 0;
  /// Minus the sum of the log of each row's greatest responsibility.
  double uncertainty = 0;
  RowSelection least_likely;  ///< The rows of lowest density, if the pass asked for them.

  Statistics& operator+=(const Statistics& other);
};

}  // namespace mixscout
