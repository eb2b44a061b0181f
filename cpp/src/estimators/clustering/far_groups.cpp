#include "estimators/clustering/far_groups.hpp"

#include <algorithm>
#include <cmath>

#include "base/covariance.hpp"
#include "base/indexing.hpp"
#include "em/e_step.hpp"

namespace mixscout {
namespace {

constexpr Index kLeastLikely = 512;
/// Balls are tried about the rows of rank 0, 1, 2, 4, 7, ..., each this factor beyond the last.
constexpr double kRankFactor = 1.5;
/// A ball of rows is a group if the next row is this many radii from its centre...
constexpr double kLeastClearance = 2;
/// ...and rows scattered evenly would leave it so alone with a chance below exp(-this).
constexpr double kLeastSurprise = 14;

/// The number of the nearest rows that make the first isolated ball, or 0. `squares` are their
/// ascending squared distances, and `beyond` is that of the next row.
Index rows_in_ball(const std::vector<double>& squares, double beyond, Index least, Index d) {
  const auto columns = static_cast<double>(d);
  for (Index count = least; count <= std::ssize(squares); ++count) {
    // Tied rows have no radius, so none counts as less than that of a typical component.
    const double radius = std::max(squares[count - 1], columns);
    const double next = count < std::ssize(squares) ? std::min(squares[count], beyond) : beyond;
    const double clearance = std::sqrt(next / radius);
    if (clearance > kLeastClearance &&
        static_cast<double>(count - 1) * columns * std::log(clearance) > kLeastSurprise)
      return count;
  }
  return 0;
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
  const auto least = static_cast<Index>(least_cluster_mass(all));

  std::vector<Table> groups;
  Mask is_taken = Mask::Constant(far.rows(), false);
  for (Index rank = 0; rank < far.rows();) {
    all.runtime().poll();
    const Vector squares = (points.rowwise() - points.row(rank)).rowwise().squaredNorm();
    std::vector<Index> order = first_indices(far.rows());
    std::ranges::stable_sort(order, {}, [&](Index row) { return squares[row]; });
    const Vector sorted = take(squares, order);
    // The sample may hold a few of the group's rows, but not enough for a component.
    Vector to_sample = (others.rowwise() - points.row(rank)).rowwise().squaredNorm();
    const auto beyond = to_sample.begin() + std::min(least, to_sample.size() - 1);
    std::nth_element(to_sample.begin(), beyond, to_sample.end());
    order.resize(rows_in_ball({sorted.begin(), sorted.end()}, *beyond, least, points.cols()));
    if (order.empty() || is_taken(order).any()) {
      rank = 1 + static_cast<Index>(kRankFactor * static_cast<double>(rank));
    } else {
      is_taken(order).setConstant(true);
      groups.push_back(far.subset(order));
    }
    while (rank < far.rows() && is_taken[rank]) ++rank;
  }
  return groups;
}

}  // namespace mixscout
