#include "data/cuts.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/covariance.hpp"
#include "base/eigensystem.hpp"
#include "base/sorting.hpp"

namespace mixscout {
namespace {

/// The threshold that leaves the least scatter (two-means). If `lopsided`, the sides' shares count
/// too, as in a likelihood, which lets a small group part from a large one. NaN if there is none.
double best_threshold(const Vector& values, const Vector& weights, bool lopsided) {
  const Index n = values.size();
  const Index stride = std::max<Index>(1, n / (lopsided ? 512 : 192));
  std::vector<std::pair<double, double>> points;
  points.reserve((n / stride) + 1);
  double total = 0, sum = 0, squares = 0;
  for (Index i = 0; i < n; i += stride) {
    points.emplace_back(values[i], weights[i]);
    total += weights[i];
    sum += weights[i] * values[i];
    squares += weights[i] * values[i] * values[i];
  }
  sort_pairs(std::span(points));
  const double mean = sum / total;
  const double variance = (squares / total) - (mean * mean);
  const double least_gap = 1e-7 * (points.back().first - points.front().first);
  double threshold = std::numeric_limits<double>::quiet_NaN();
  double best = -std::numeric_limits<double>::infinity();
  double below = 0, pull = 0;
  for (std::size_t i = 0; i + 1 < points.size(); ++i) {
    below += points[i].second / total;
    pull += points[i].second / total * (points[i].first - mean);
    if (points[i + 1].first - points[i].first <= least_gap || below >= 1) continue;
    double gain = pull * pull / (below * (1 - below));
    if (lopsided) {
      const double smaller = std::min(below, 1 - below);
      if (smaller * total < 3 || smaller > 0.25) continue;
      gain = (-0.5 * std::log(std::max(1 - (gain / variance), 1e-12))) + (below * std::log(below)) +
             ((1 - below) * std::log1p(-below));
    }
    if (gain > best) {
      best = gain;
      threshold = 0.5 * (points[i].first + points[i + 1].first);
    }
  }
  return threshold;
}

Index most_bimodal_column(const Matrix& centred, const Vector& shares, const Vector& variances) {
  Index column = 0;
  bimodalities(centred, shares, variances).minCoeff(&column);
  return column;
}

/// By the power method, from the row that lies farthest out.
Vector principal_axis(const Matrix& centred, const Vector& shares) {
  Index farthest = 0;
  centred.rowwise().squaredNorm().maxCoeff(&farthest);
  Vector axis = centred.row(farthest).normalized();
  for (int step = 0; step < 6; ++step) {
    const Vector along = (centred * axis).cwiseProduct(shares);
    axis = (centred.transpose() * along).normalized();
  }
  return axis;
}

}  // namespace

Vector bimodalities(const Matrix& centred, const Vector& shares, const Vector& variances) {
  const Matrix z = centred * variances.cwiseSqrt().cwiseInverse().asDiagonal();
  const Vector second = z.cwiseAbs2().transpose() * shares;
  const Vector third = z.array().cube().matrix().transpose() * shares;
  const Vector fourth = z.cwiseAbs2().cwiseAbs2().transpose() * shares;
  return fourth.array() + (3 * (1 - second.array().square())) - third.array().square();
}

std::vector<Labels> candidate_cuts(const Table& members, const Vector& scale, const Vector& floor,
                                   CutKinds kinds) {
  std::vector<Labels> cuts;
  if (members.rows() < 2) return cuts;
  const Index d = members.values.cols();
  const Table some = members.thinned(512 + (24 * d));
  const Vector shares = some.weights / some.weights.sum();
  const Vector mean = some.values.transpose() * shares;
  const Vector reciprocals = scale.cwiseInverse();
  const Matrix all = (members.values.rowwise() - mean.transpose()) * reciprocals.asDiagonal();
  const Matrix centred = (some.values.rowwise() - mean.transpose()) * reciprocals.asDiagonal();
  const Vector least = floor.cwiseProduct(reciprocals).cwiseProduct(reciprocals).cwiseMax(1e-100);
  const Vector variances = (centred.cwiseAbs2().transpose() * shares) + least;

  const auto cut = [&](const Vector& values, bool lopsided) {
    const double threshold = best_threshold(values, members.weights, lopsided);
    // The first row is on side 0, whichever way a direction happens to point.
    Labels sides = ((values.array() > threshold) != (values[0] > threshold)).cast<std::int64_t>();
    if (sides.any() && std::ranges::find(cuts, sides) == cuts.end())
      cuts.push_back(std::move(sides));
  };
  if (kinds.scaled || d == 1) {
    cut(all * principal_axis(centred, shares), false);
    const Vector column = all.col(most_bimodal_column(centred, shares, variances));
    cut(column, d == 1);
  }
  if (kinds.whitened && d > 1 && some.rows() > d + 2) {
    Matrix covariance = centred.transpose() * (shares.asDiagonal() * centred);
    add_to_diagonal(covariance, least);
    const Matrix whitener = Covariance(covariance).whitener();
    const Matrix z = centred * whitener.transpose();
    const Vector stress = z.rowwise().squaredNorm().cwiseProduct(shares);
    const Matrix axes =
        whitener.transpose() * eigensystem(z.transpose() * (stress.asDiagonal() * z)).vectors;
    cut(all * Vector(axes.col(0)), false);
    cut(all * Vector(axes.col(d - 1)), true);
    if (!kinds.scaled) cut(all * Vector(axes.col(d - 1)), false);
  }
  if (kinds.radial)
    cut((all.cwiseAbs2() * variances.cwiseInverse()).cwiseSqrt().cwiseSqrt(), false);
  return cuts;
}

}  // namespace mixscout
