#include "estimators/kmeans/pursuit.hpp"

#include <algorithm>
#include <cmath>

#include "base/covariance.hpp"
#include "base/eigensystem.hpp"
#include "base/indexing.hpp"

namespace mixscout::kmeans {
namespace {

constexpr int kSteps = 24;
/// Newton's step is 1 / (3 - kurtosis), at least a half; a shorter one is stable on few rows.
constexpr double kStepSize = 0.35;
constexpr Index kLongestAxes = 4;
constexpr Index kShortestAxes = 2;

}  // namespace

Pursuit::Pursuit(const Table& table, const Clusters& whole)
    : whole_(whole),
      unit_(std::sqrt(whole.mean_cost() / static_cast<double>(table.values.cols()))),
      points_(
          Factor(whole.factors[0] / unit_).apply(table.values.rowwise() - whole.centres.row(0))),
      shares_(table.weights / table.weights.sum()) {}

Matrix Pursuit::random_directions(Index count, Random& random) const {
  Matrix directions(count, points_.cols());
  for (Index i = 0; i < count; ++i) directions.row(i) = points_.row(random.choose(shares_));
  return directions;
}

Matrix Pursuit::principal_directions() const {
  const Matrix root = Factor(whole_.factors[0]).inverse().rowwise().normalized();
  const Matrix axes = eigensystem(root.transpose() * root).vectors.transpose();
  std::vector<Index> ends = first_indices(axes.rows());
  std::erase_if(ends,
                [&](Index a) { return a >= kShortestAxes && a < axes.rows() - kLongestAxes; });
  return take_rows(axes, ends);
}

std::vector<Clusters> Pursuit::starts(Matrix directions, Index k, Index count) const {
  Vector kurtosis;
  Matrix along, pulls;
  for (int step = 0; step <= kSteps; ++step) {
    // The least norm keeps a row that is the mean from giving NaN.
    directions.array().colwise() /= directions.rowwise().norm().array().max(1e-100).eval();
    along.noalias() = directions * points_.transpose();
    along = along.array().cube().rowwise() * shares_.transpose().array();
    pulls.noalias() = along * points_;
    kurtosis = pulls.cwiseProduct(directions).rowwise().sum();
    if (step == kSteps) break;
    // Dividing by a large kurtosis keeps the step short near a heavy tail.
    const Vector sizes = kStepSize * (kurtosis / 3).cwiseMax(1).cwiseInverse();
    directions -= sizes.asDiagonal() * (pulls - (kurtosis.asDiagonal() * directions));
  }

  std::vector<Index> order = first_indices(directions.rows());
  std::ranges::stable_sort(order, {}, [&](Index i) { return static_cast<float>(kurtosis[i]); });
  // The means of k equal groups, evenly spaced with a variance of about 1.
  const auto n_groups = static_cast<double>(k);
  const double end = std::sqrt(3 * (n_groups - 1) / (n_groups + 1));
  const Vector levels = Vector::LinSpaced(k, -end, end);
  const Matrix root = unit_ * Factor(whole_.factors[0]).inverse();
  std::vector<Index> chosen;
  std::vector<Clusters> result;
  for (const Index i : order) {
    const auto is_same = [&](Index j) {
      return std::abs(directions.row(i).dot(directions.row(j))) > 0.95;
    };
    if (std::ssize(chosen) == count || std::ranges::any_of(chosen, is_same)) continue;
    chosen.push_back(i);
    const Matrix offsets = levels * Factor(root).apply(directions.row(i));
    result.push_back({offsets.rowwise() + whole_.centres.row(0), whole_.factors});
  }
  return result;
}

}  // namespace mixscout::kmeans
