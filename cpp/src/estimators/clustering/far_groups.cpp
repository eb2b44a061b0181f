#include "estimators/clustering/far_groups.hpp"

#include <algorithm>
#include <cmath>

#include "base/covariance.hpp"
#include "base/indexing.hpp"
#include "search/moves.hpp"

namespace mixscout {
namespace {

constexpr Index kLeastLikely = 512;
/// Balls are tried about the rows of rank 0, 1, 2, 4, 7, ..., each this factor beyond the last.
constexpr double kRankFactor = 1.5;
/// A ball's clearance is the distance from its centre to the next row, in radii. It needs 2, or
/// 1 + this / d if that is less, since distances differ little in many columns...
constexpr double kClearanceTimesColumns = 7;
/// ...and rows scattered evenly must leave it so alone with a chance below exp(-this).
constexpr double kLeastSurprise = 14;
/// With less clearance than this it may be the end of a skewed group's arm, whose other rows were
/// neither selected nor sampled. As a component it would then take over so many times its rows.
constexpr double kSureClearance = 3, kMostGrowth = 1.5;

struct Ball {
  Index n_rows = 0;
  double clearance = 0;
};

/// The smallest isolated ball, which has no rows if there is none. `squares` are the ascending
/// squared distances of the least likely rows, and `beyond` is that of the next other row.
Ball isolated_ball(const Vector& squares, double beyond, Index least, Index d) {
  const auto columns = static_cast<double>(d);
  for (Index count = least; count <= squares.size(); ++count) {
    // Tied rows have no radius, so none counts as less than that of a typical component.
    const double radius = std::max(squares[count - 1], columns);
    const double next = count < squares.size() ? std::min(squares[count], beyond) : beyond;
    const double clearance = std::sqrt(next / radius);
    if (clearance > 1 + std::min(1.0, kClearanceTimesColumns / columns) &&
        static_cast<double>(count - 1) * columns * std::log(clearance) > kLeastSurprise)
      return {count, clearance};
  }
  return {};
}

/// The doubtful groups that take few other rows when they become components. It takes one pass.
std::vector<Table> confirmed(const Plan& plan, const RowSet& all, const Fit& fit,
                             std::vector<Table> doubtful) {
  doubtful.resize(std::clamp<Index>(plan.most_k - fit.k(), 0, std::ssize(doubtful)));
  if (doubtful.empty()) return {};
  const double scale = plan.prepared->weight_scale;
  std::vector<Split> births;
  for (Table group : doubtful) {
    group.weights *= scale;
    births.emplace_back().added =
        moments_of(plan, all.part(group), fit.mixture.model, first_indices(group.rows()))[0];
  }
  const Statistics taken =
      after_moves(plan, all, fit, births, {},
                  {.assignment = Assignment::hard, .order = MomentOrder::means})
          .statistics;
  std::vector<Table> groups;
  for (Index i = 0; i < std::ssize(doubtful); ++i) {
    if (taken.components[fit.k() + i].mass < kMostGrowth * scale * doubtful[i].weights.sum())
      groups.push_back(std::move(doubtful[i]));
  }
  return groups;
}

}  // namespace

std::vector<Table> far_groups(const Plan& plan, const RowSet& all, const Table& sample,
                              const ComponentFit& fitted) {
  const RowSelection worst = e_step(all, plan.objective, fitted.fit.mixture,
                                    {.assignment = Assignment::nearest,
                                     .order = MomentOrder::none,
                                     .n_least_likely = kLeastLikely})
                                 .least_likely;
  const Table far = plan.profile().map.drop(Table{worst.values, worst.weights, {}});
  const Layout& layout = fitted.cells.layout;
  const auto whitened = [&](const Matrix& values) {
    const Matrix centred = points_of(plan, values).rowwise() - layout.cell(0).mean.transpose();
    return Factor(layout.whitener()).apply(centred.array().isNaN().select(0, centred));
  };
  const Matrix points = whitened(far.values);
  const Matrix others = whitened(sample.values);
  const auto least = std::min(static_cast<Index>(least_cluster_mass(all)), far.rows());

  std::vector<Table> groups, doubtful;
  Mask is_taken = Mask::Constant(far.rows(), false);
  for (Index rank = 0; rank < far.rows();) {
    all.runtime().poll();
    Vector squares;
    std::vector<Index> order = first_indices(far.rows());
    const auto sort_around = [&](const Vector& place) {
      squares = (points.rowwise() - place.transpose()).rowwise().squaredNorm();
      std::ranges::stable_sort(order, {}, [&](Index row) { return squares[row]; });
    };
    sort_around(points.row(rank));
    // That row may lie at the edge of its group.
    const Vector centre =
        take_rows(points, {order.begin(), order.begin() + least}).colwise().mean();
    sort_around(centre);
    // The sample may hold a few of the group's rows, but not enough for a component.
    Vector to_sample = (others.rowwise() - centre.transpose()).rowwise().squaredNorm();
    const auto beyond = to_sample.begin() + std::min(least, to_sample.size() - 1);
    std::nth_element(to_sample.begin(), beyond, to_sample.end());
    const Ball ball = isolated_ball(take(squares, order), *beyond, least, points.cols());
    order.resize(ball.n_rows);
    if (order.empty() || is_taken(order).any()) {
      rank = 1 + static_cast<Index>(kRankFactor * static_cast<double>(rank));
    } else {
      is_taken(order).setConstant(true);
      (ball.clearance < kSureClearance ? doubtful : groups).push_back(far.subset(order));
    }
    while (rank < far.rows() && is_taken[rank]) ++rank;
  }
  std::ranges::move(confirmed(plan, all, fitted.fit, std::move(doubtful)),
                    std::back_inserter(groups));
  return groups;
}

}  // namespace mixscout
