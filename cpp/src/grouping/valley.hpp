// The valley in the density between two sets of points on a line.
#pragma once

#include <vector>

namespace mixscout {

struct Point {
  double place, weight;
};

/// The rows of one group, on a line that runs from it to another.
struct Side {
  std::vector<Point> points;
  /// Added to their variance in choosing a bandwidth, so that a few or tied points are no peak.
  double least_variance = 0;
};

struct Valley {
  /// The lowest density between the two medians, over the lower of the peaks beside it.
  double ratio = 1;
  /// By how many standard errors the rows in the valley fall short of that peak's.
  double z = 0;
};

/// From a Gaussian kernel estimate. Its bandwidth is `smoothing` times a side's deviation at that
/// side's median, and changes geometrically in between, so the sides may differ in width.
Valley valley_between(Side first, Side second, double smoothing);

}  // namespace mixscout
