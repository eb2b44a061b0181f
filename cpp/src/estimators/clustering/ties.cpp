#include "estimators/clustering/ties.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "base/indexing.hpp"
#include "data/levels.hpp"
#include "grouping/valley.hpp"

namespace mixscout {
namespace {

constexpr Index kRowsForTies = 1024;
constexpr double kTiedShare = 0.1;
/// Two values exclude each other if no row has both, where chance would give more than so many.
constexpr double kLeastExpected = 10;

double tie_variance(const Vector& column, const Vector& weights) {
  const Levels levels = levels_of(column);
  const Index n = std::ssize(levels.values);
  if (n == 0) return 0;
  Vector masses = Vector::Zero(n), counts = masses;
  for (Index row = 0; row < column.size(); ++row) {
    if (std::isnan(column[row])) continue;
    masses[levels.of_row[row]] += weights[row];
    ++counts[levels.of_row[row]];
  }
  const double total = masses.sum();
  const auto gap = [&](Index a, Index b) {
    return b < 0 || b >= n ? std::numeric_limits<double>::infinity()
                           : std::abs(levels.values[a] - levels.values[b]);
  };
  // Of two equally near, the commoner: rounding errors must not decide.
  const auto neighbour = [&](Index a) {
    const double ratio = gap(a, a - 1) / gap(a, a + 1);
    const bool is_below = std::abs(ratio - 1) < 1e-3 ? counts[a - 1] > counts[a + 1] : ratio < 1;
    return is_below ? a - 1 : a + 1;
  };
  // A value that many rows share, away from the others, is as wide as the nearest quarter of those.
  const Index spike = std::ranges::max_element(masses) - masses.begin();
  if (n > 8 && masses[spike] > kTiedShare * total && counts[neighbour(spike)] == 1) {
    const Index first = neighbour(spike);
    const Index last = std::clamp<Index>(first + ((first - spike) * (n / 4)), 0, n - 1);
    return std::pow(gap(first, last), 2) / 12;
  }
  // A step is between two tied values, and is like the next one. Any other gap is a real one.
  std::vector<Point> steps;
  for (Index a = 0; a < n && n > 1; ++a) {
    const Index b = neighbour(a);
    if (counts[a] > 1 && counts[b] > 1)
      steps.push_back({std::min(gap(a, b), 2 * gap(b, neighbour(b))), masses[a]});
  }
  std::ranges::sort(steps, std::greater{}, &Point::place);
  double wanted = kTiedShare * total;
  for (const Point& step : steps) {
    wanted -= step.weight;
    if (wanted <= 0) return step.place * step.place / 12;
  }
  return 0;
}

bool has_two_values(const Vector& column) {
  std::set<double> values;
  for (Index row = 0; row < column.size() && values.size() <= 2; ++row) {
    if (!std::isnan(column[row])) values.insert(column[row]);
  }
  return values.size() == 2;
}

}  // namespace

Vector tie_variances(const Matrix& points, const Vector& weights) {
  const auto some = Eigen::seq(0, points.rows() - 1, 1 + (points.rows() / kRowsForTies));
  Vector variances(points.cols());
  for (Index a = 0; a < points.cols(); ++a)
    variances[a] = tie_variance(points(some, a), weights(some));
  return variances;
}

std::vector<Index> yes_no_columns(const Matrix& points) {
  std::vector<Index> columns = first_indices(points.cols());
  std::erase_if(columns, [&](Index a) { return !has_two_values(points.col(a)); });
  // An indicator for each of the two values of each column.
  const Index m = std::ssize(columns);
  Eigen::MatrixXd indicators(points.rows(), 2 * m);
  for (Index i = 0; i < m; ++i) {
    const auto values = points.col(columns[i]).array();
    indicators.col(i) = (values == values.minCoeff<Eigen::PropagateNumbers>()).cast<double>();
    indicators.col(m + i) = (values == values.maxCoeff<Eigen::PropagateNumbers>()).cast<double>();
  }
  Matrix together = indicators.transpose() * indicators;
  const Vector counts = together.diagonal();
  together.diagonal(m).setOnes();
  together.diagonal(-m).setOnes();
  const Matrix expected = counts * counts.transpose() / static_cast<double>(points.rows());
  const Mask excludes =
      (together.array() == 0 && expected.array() > kLeastExpected).rowwise().any();
  std::vector<Index> free;
  for (Index i = 0; i < m; ++i) {
    if (!excludes[i] && !excludes[m + i]) free.push_back(columns[i]);
  }
  return free.size() > 1 ? free : std::vector<Index>();
}

}  // namespace mixscout
