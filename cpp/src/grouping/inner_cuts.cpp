#include "grouping/inner_cuts.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/covariance.hpp"
#include "base/gamma.hpp"
#include "data/cuts.hpp"
#include "grouping/separation.hpp"

namespace mixscout {
namespace {

/// The ratio below which a valley is clear.
constexpr double kClearValley = 0.4;
/// A knot's ball holds this share of the cell's rows, and at least so many. That must be so many
/// times what the cell's peak would give.
constexpr double kKnotShare = 0.04, kLeastKnotRows = 15, kKnotExcess = 4;
/// Balls are tried about so many rows.
constexpr Index kProbes = 32;
/// A cell covers the cores within so many of its deviations. Two are far apart at so many of
/// theirs.
constexpr double kCovered = 3, kFarApart = 8;

}  // namespace

Labels cut_in_valley(const Layout& layout, Index j, double least_mass) {
  const Cell& cell = layout.cell(j);
  const Vector scale = layout.deviations();
  for (const Labels& sides : candidate_cuts({cell.residuals, cell.weights, {}}, scale,
                                            1e-6 * scale.cwiseAbs2(), {.whitened = false})) {
    const double second = cell.weights.dot(sides.cast<double>());
    if (std::min(second, cell.weights.sum() - second) < least_mass) continue;
    const Valley valley = layout.valley_within(j, sides, JoiningRule().smoothing);
    if (valley.ratio < kClearValley && valley.z > JoiningRule::least_z(layout)) return sides;
  }
  return {};
}

Labels cut_around_knot(const Layout& layout, Index j) {
  const Cell& cell = layout.cell(j);
  const Index n = cell.weights.size();
  const double share = std::max(kKnotShare, kLeastKnotRows / static_cast<double>(n + 1));
  if (3 * share > 1) return {};
  const auto count = static_cast<Index>(share * static_cast<double>(n));
  const Matrix whitener = Covariance(cell.covariance).whitener();
  const Eigen::MatrixXd points = Factor(whitener).apply(cell.residuals);
  // The ball's volume times the density at the centre is (r^2 / 2)^(d / 2) / (d / 2)!.
  const double half = 0.5 * static_cast<double>(points.cols());
  double smallest = 2 * std::exp((std::log(share / kKnotExcess) + log_gamma(half + 1)) / half);
  // Tied rows are no nearer to each other than their rounding errors would make them.
  const double least = 2 * Factor(whitener).mean_square(layout.blur());
  Labels sides;
  for (Index probe = 0; probe < n; probe += 1 + (n / kProbes)) {
    Vector squares = Vector::Constant(n, least);
    for (Index a = 0; a < points.cols(); ++a)
      squares.array() += (points.col(a).array() - points(probe, a)).square();
    if ((squares.array() < smallest).count() <= count) continue;
    Vector sorted = squares;
    std::nth_element(sorted.begin(), sorted.begin() + count, sorted.end());
    smallest = sorted[count];
    sides = (squares.array() <= 2 * smallest).cast<std::int64_t>();
  }
  return sides.all() ? Labels() : sides;
}

Labels cut_between_cores(const Layout& layout, Index j) {
  const Cell& cell = layout.cell(j);
  Components cores;
  for (Index core = 0; core < layout.k(); ++core) {
    if (layout.masses()[core] > layout.masses()[j] && layout.log_width(core) < layout.log_width(j))
      cores.push_back(core);
  }
  const Matrix own = Covariance(cell.covariance).whitener();
  std::erase_if(cores, [&](Index core) {
    return Factor(own).apply((layout.cell(core).mean - cell.mean).transpose()).norm() > kCovered;
  });
  for (const Index a : cores) {
    for (const Index b : cores) {
      if (std::min(layout.offset(a, {b}, a), layout.offset(a, {b}, b)) < kFarApart) continue;
      const auto squares_from = [&](Index core) -> Vector {
        const Vector place = layout.cell(core).mean - cell.mean;
        return Factor(layout.whitener())
            .apply(cell.residuals.rowwise() - place.transpose())
            .rowwise()
            .squaredNorm();
      };
      const Labels sides = (squares_from(a).array() < squares_from(b).array()).cast<std::int64_t>();
      return sides.all() || !sides.any() ? Labels() : sides;
    }
  }
  return {};
}

}  // namespace mixscout
