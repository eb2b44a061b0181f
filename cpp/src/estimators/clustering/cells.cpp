#include "estimators/clustering/cells.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/covariance.hpp"
#include "base/indexing.hpp"
#include "base/random.hpp"
#include "em/e_step.hpp"

namespace mixscout {
namespace {

constexpr Index kBlock = 2048;
/// Smaller responsibilities add nothing to the shared rows.
constexpr double kNegligible = 1e-5;
constexpr Index kRowsForTies = 1024;
constexpr double kTiedShare = 0.1;

struct Membership {
  std::vector<std::vector<Index>> members;
  Matrix shared;
};

/// A row with gaps goes to a component drawn for it: the likeliest would take all that say little.
Membership membership_of(const Plan& plan, const RowSet& rows, const Mixture& mixture,
                         Random& random) {
  const Table& table = *rows.table();
  const Index k = mixture.n_components();
  Membership found{std::vector<std::vector<Index>>(k), Matrix::Zero(k, k)};
  Matrix shares(kBlock, k + (mixture.noise ? 1 : 0));
  Labels labels(kBlock);
  Mask outliers(kBlock);
  std::vector<Index> likely;
  for (Index first = 0; first < table.rows(); first += kBlock) {
    const Index count = std::min(kBlock, table.rows() - first);
    const Table block{
        table.values.middleRows(first, count), table.weights.segment(first, count), {}};
    e_step(rows.part(block), plan.objective, mixture,
           {.order = MomentOrder::none,
            .outputs = {.labels = labels.data(),
                        .probabilities = shares.data(),
                        .outliers = outliers.data()}});
    for (Index row = 0; row < count; ++row) {
      if (outliers[row] || labels[row] == kNoLabel) continue;
      const auto own = shares.row(row).head(k);
      const bool has_gap = plan.profile().has_missing && block.values.row(row).hasNaN();
      found.members[has_gap ? random.choose(own) : labels[row]].push_back(first + row);
      likely.clear();
      for (Index j = 0; j < k; ++j) {
        if (own[j] > kNegligible) likely.push_back(j);
      }
      for (const Index a : likely) {
        for (const Index b : likely) found.shared(a, b) += block.weights[row] * own[a] * own[b];
      }
    }
  }
  return found;
}

/// Fills each gap with the value of another row, since the mean would make a peak of its own.
void fill_gaps(Matrix& residuals, Random& random) {
  std::vector<double> seen;
  for (auto column : residuals.colwise()) {
    seen.clear();
    std::ranges::copy_if(column, std::back_inserter(seen), [](double x) { return !std::isnan(x); });
    for (double& x : column) {
      if (!std::isnan(x)) continue;
      x = seen.empty()
              ? 0
              : seen[static_cast<Index>(random.uniform() * static_cast<double>(seen.size()))];
    }
  }
}

double tie_variance(std::vector<Point> points) {
  std::erase_if(points, [](const Point& point) { return std::isnan(point.place); });
  std::ranges::sort(points, {}, &Point::place);
  std::vector<Point> levels;
  std::vector<Index> counts;
  double total = 0;
  for (const Point& point : points) {
    if (levels.empty() || levels.back().place != point.place) {
      levels.push_back({point.place, 0});
      counts.push_back(0);
    }
    levels.back().weight += point.weight;
    total += point.weight;
    ++counts.back();
  }
  const Index n = std::ssize(levels);
  const auto gap = [&](Index a, Index b) {
    return b < 0 || b >= n ? std::numeric_limits<double>::infinity()
                           : std::abs(levels[a].place - levels[b].place);
  };
  // Of two equally near, the commoner: rounding errors must not decide.
  const auto neighbour = [&](Index a) {
    const double ratio = gap(a, a - 1) / gap(a, a + 1);
    const bool is_below = std::abs(ratio - 1) < 1e-3 ? counts[a - 1] > counts[a + 1] : ratio < 1;
    return is_below ? a - 1 : a + 1;
  };
  // A value that many rows share, away from the others, is as wide as the nearest quarter of those.
  const Index spike = std::ranges::max_element(levels, {}, &Point::weight) - levels.begin();
  if (n > 8 && levels[spike].weight > kTiedShare * total && counts[neighbour(spike)] == 1) {
    const Index first = neighbour(spike);
    const Index last = std::clamp<Index>(first + ((first - spike) * (n / 4)), 0, n - 1);
    return std::pow(gap(first, last), 2) / 12;
  }
  // A step is between two tied values, and is like the next one. Any other gap is a real one.
  std::vector<Point> steps;
  for (Index a = 0; a < n && n > 1; ++a) {
    const Index b = neighbour(a);
    if (counts[a] > 1 && counts[b] > 1)
      steps.push_back({std::min(gap(a, b), 2 * gap(b, neighbour(b))), levels[a].weight});
  }
  std::ranges::sort(steps, std::greater{}, &Point::place);
  double wanted = kTiedShare * total;
  for (const Point& step : steps) {
    wanted -= step.weight;
    if (wanted <= 0) return step.place * step.place / 12;
  }
  return 0;
}

/// Gives the Gaussian columns of a mixed model their correlations, unless the space is so wide that
/// a full matrix for each cell would cost more than the fit.
void add_joint_covariance(const Plan& plan, const Mixture& mixture, Index j, Matrix& covariance) {
  constexpr Index kWidest = 256;
  const std::vector<Index> joint = joint_columns(mixture);
  if (joint.size() < 2 || mixture.model.is_diagonal() || covariance.rows() > kWidest) return;
  const Vector units = take(plan.profile().scale, joint).cwiseInverse();
  covariance = Covariance(covariance).dense();
  assign_columns(covariance, first_indices(units.size()),
                 units.asDiagonal() * Covariance(mixture.covariances[j]).restricted(joint) *
                     units.asDiagonal());
}

}  // namespace

Matrix points_of(const Plan& plan, const Matrix& values) {
  return is_elliptical(plan.family) ? values : embedded(plan.family, values, plan.scales());
}

Vector tie_variances(const Matrix& points, const Vector& weights) {
  const Index stride = 1 + (points.rows() / kRowsForTies);
  Vector variances(points.cols());
  std::vector<Point> column;
  for (Index a = 0; a < points.cols(); ++a) {
    column.clear();
    for (Index row = 0; row < points.rows(); row += stride)
      column.push_back({points(row, a), weights[row]});
    variances[a] = tie_variance(column);
  }
  return variances;
}

Cells cells_of(const Plan& plan, const RowSet& rows, const Mixture& mixture) {
  const Table& table = *rows.table();
  Random random(derive(plan.options.seed, 2));
  Membership found = membership_of(plan, rows, mixture, random);
  const bool is_own_space = is_elliptical(mixture);
  const Matrix points = points_of(plan, table.values);
  const Matrix means = is_own_space ? mixture.means : embedded_means(mixture, plan.scales());
  const Vector blur = is_own_space
                          ? plan.objective.prior.floor
                          : Vector(tie_variances(points, table.weights)
                                       .cwiseMax(embedded_blurs(mixture, mixture.n_columns()))
                                       .array() +
                                   plan.search.splits.embedded_floor);
  std::vector<Cell> cells;
  for (Index j = 0; j < mixture.n_components(); ++j) {
    Cell& cell = cells.emplace_back(Vector(means.row(j)), Matrix(),
                                    take_rows(points, found.members[j]).rowwise() - means.row(j),
                                    take(table.weights, found.members[j]));
    if (plan.profile().has_missing) fill_gaps(cell.residuals, random);
    cell.covariance = is_own_space ? mixture.covariances[j]
                                   : Matrix((cell.residuals.cwiseAbs2().transpose() * cell.weights /
                                             (cell.weights.sum() + 1)) +
                                            blur);
    add_joint_covariance(plan, mixture, j, cell.covariance);
  }
  return {Layout(std::move(cells), std::move(found.shared), blur), std::move(found.members)};
}

}  // namespace mixscout
