#include "estimators/clustering/cells.hpp"

#include <algorithm>
#include <cmath>

#include "base/covariance.hpp"
#include "base/indexing.hpp"
#include "base/random.hpp"
#include "em/e_step.hpp"
#include "estimators/clustering/ties.hpp"

namespace mixscout {
namespace {

constexpr Index kBlock = 2048;
/// Smaller responsibilities add nothing to the shared rows.
constexpr double kNegligible = 1e-5;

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

/// Gives the Gaussian columns of a mixed model their correlations, unless the space is so wide that
/// a full matrix for each cell would cost more than the fit.
void add_joint_covariance(const Plan& plan, const Mixture& mixture, Index j, Matrix& covariance) {
  constexpr Index kWidest = 256;
  const std::vector<Index> joint = joint_columns(mixture, mixture.n_columns());
  if (joint.size() < 2 || mixture.model.is_diagonal() || covariance.rows() > kWidest) return;
  const Vector units = take(plan.profile().scale, joint).cwiseInverse();
  covariance = Covariance(covariance).dense();
  assign_columns(covariance, first_indices(units.size()),
                 units.asDiagonal() * Covariance(mixture.covariances[j]).restricted(joint) *
                     units.asDiagonal());
}

std::vector<Vector> levels_of(const Plan& plan, const Mixture& mixture, Index j) {
  std::vector<Vector> levels;
  Index first = 0;
  for (const Column& column : mixture.columns) {
    if (column.n_levels == 0) continue;
    levels.emplace_back(mixture.probabilities.row(j).segment(first, column.n_levels));
    first += column.n_levels;
  }
  const std::optional<Shrinkage>& shrinkage = plan.objective.prior.shrinkage;
  if (!shrinkage) return levels;
  const std::vector<Index> joint = joint_columns(mixture, mixture.n_columns());
  for (const Index place : shrinkage->uncorrelated) {
    const Index a = joint[place];
    const double low = plan.profile().minimum[a], high = plan.profile().maximum[a];
    const double share = std::clamp((mixture.means(j, a) - low) / (high - low), 0.0, 1.0);
    levels.emplace_back(2) << 1 - share, share;
  }
  return levels;
}

}  // namespace

Matrix points_of(const Plan& plan, const Matrix& values) {
  return is_elliptical(plan.family) ? values : embedded(plan.family, values, plan.scales());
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
    Cell& cell =
        cells.emplace_back(Cell{means.row(j),
                                {},
                                take_rows(points, found.members[j]).rowwise() - means.row(j),
                                take(table.weights, found.members[j])});
    if (plan.profile().has_missing) fill_gaps(cell.residuals, random);
    cell.covariance = is_own_space
                          ? Covariance(mixture.covariances[j]).in_form(form_of(mixture.model))
                          : Matrix((cell.residuals.cwiseAbs2().transpose() * cell.weights /
                                    (cell.weights.sum() + 1)) +
                                   blur);
    if (!is_own_space) add_joint_covariance(plan, mixture, j, cell.covariance);
    cell.levels = levels_of(plan, mixture, j);
  }
  return {Layout(std::move(cells), std::move(found.shared), blur), std::move(found.members)};
}

}  // namespace mixscout
