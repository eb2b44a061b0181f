#include "grouping/valley.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

namespace mixscout {
namespace {

constexpr int kPlaces = 11;
constexpr int kMiddle = kPlaces / 2;
using Curve = std::array<double, kPlaces>;

/// The interquartile range of a normal distribution, in deviations.
constexpr double kNormalRange = 1.349;
/// The standard error of the root of a count under a Gaussian kernel of height 1: 2^(-5/4).
constexpr double kRootError = 0.42;
/// Beyond so many bandwidths a kernel is taken to be 0.
constexpr double kReach = 4;

struct Summary {
  double mass, median, deviation;
};

Summary summary_of(Side& side) {
  std::ranges::sort(side.points, {}, &Point::place);
  double total = 0;
  for (const Point& point : side.points) total += point.weight;
  // The mean of the two ends of a tie keeps the result the same when the line is reversed.
  const auto quantile = [&](double share) {
    auto point = side.points.begin();
    double below = point->weight;
    while (below < (share - 1e-9) * total) below += (++point)->weight;
    return below < (share + 1e-9) * total ? std::midpoint(point->place, std::next(point)->place)
                                          : point->place;
  };
  const double spread = (quantile(0.75) - quantile(0.25)) / kNormalRange;
  return {total, quantile(0.5), std::sqrt((spread * spread) + side.least_variance)};
}

double count_near(const Side& side, double place, double bandwidth) {
  double count = 0;
  for (auto point =
           std::ranges::lower_bound(side.points, place - (kReach * bandwidth), {}, &Point::place);
       point != side.points.end() && point->place <= place + (kReach * bandwidth); ++point) {
    const double gap = (point->place - place) / bandwidth;
    count += point->weight * std::exp(-0.5 * gap * gap);
  }
  return count;
}

}  // namespace

Valley valley_between(Side first, Side second, double smoothing) {
  const Summary from = summary_of(first);
  const Summary to = summary_of(second);
  Curve widths{}, places{};
  for (int i = 0; i < kPlaces; ++i) {
    widths[i] = from.deviation * std::pow(to.deviation / from.deviation, i / (kPlaces - 1.0));
    if (i > 0) places[i] = places[i - 1] + widths[i - 1] + widths[i];
  }
  const double length = places.back();
  for (double& place : places) place = std::lerp(from.median, to.median, place / length);
  // An empty stretch is evidence in proportion to its length, so the middle kernel grows to fill
  // it.
  const double room = std::min(std::abs(places[kMiddle] - from.median) - (2 * from.deviation),
                               std::abs(to.median - places[kMiddle]) - (2 * to.deviation));
  for (double& width : widths) width *= smoothing;
  widths[kMiddle] = std::max(widths[kMiddle], room / kReach);

  Curve counts{}, densities{};
  for (int i = 0; i < kPlaces; ++i) {
    counts[i] = count_near(first, places[i], widths[i]) + count_near(second, places[i], widths[i]);
    densities[i] = counts[i] / widths[i];
  }
  Valley valley;
  double least_bound = std::numeric_limits<double>::infinity();
  for (int i = 1; i + 1 < kPlaces; ++i) {
    const double peak = std::min(*std::max_element(densities.begin(), densities.begin() + i + 1),
                                 *std::max_element(densities.begin() + i, densities.end()));
    const double expected = peak * widths[i];
    const double root = std::sqrt(counts[i]);
    valley.z = std::max(valley.z, (std::sqrt(expected) - root) / kRootError);
    // The place is chosen by an upper bound, since the lowest estimate is often a noisy one.
    if (const double bound = std::pow(root + kRootError, 2) / expected; bound < least_bound) {
      least_bound = bound;
      valley.ratio = counts[i] / expected;
    }
  }
  // A few rows give no sure peak. By chance m of them fall in a stretch that is short beside the
  // gap with a probability of about (stretch / gap)^m.
  const Summary& fewer = from.mass < to.mass ? from : to;
  const double gap = std::abs(to.median - from.median) / fewer.deviation;
  valley.z = std::min(valley.z, std::sqrt(2 * fewer.mass * std::log1p(gap)));
  return valley;
}

}  // namespace mixscout
