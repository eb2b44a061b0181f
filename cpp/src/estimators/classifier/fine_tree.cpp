#include "estimators/classifier/fine_tree.hpp"

#include <algorithm>
#include <numeric>

#include "base/indexing.hpp"
#include "em/iterate.hpp"
#include "estimators/classifier/folds.hpp"
#include "estimators/classifier/sample.hpp"
#include "estimators/clustering/far_groups.hpp"
#include "mixscout/limits.hpp"

namespace mixscout::classifier {

namespace {

/// So many labelled rows of a class hint at a knot if their variances are, in the geometric mean,
/// below this share of their component's.
constexpr std::size_t kLeastKnotRows = 4;
constexpr double kKnotVariance = 0.4;
constexpr int kMostKnots = 4;
constexpr Index kKnotSteps = 12;

Vector log_variances(const Matrix& points) {
  const Vector means = points.colwise().mean();
  const Vector sums = (points.rowwise() - means.transpose()).colwise().squaredNorm();
  return (sums / static_cast<double>(points.rows() - 1)).array().max(1e-300).log();
}

/// The labelled rows of one class and component that lie closest together, if they hint at a knot.
std::vector<Index> tightest_labels(const Cells& cells, const Labels& labels, Index n_classes) {
  std::vector<Index> tightest;
  double least = std::log(kKnotVariance);
  for (Index j = 0; j < cells.layout.k(); ++j) {
    const std::vector<Index>& members = cells.members[j];
    const Matrix& points = cells.layout.cell(j).residuals;
    for (std::vector<Index>& rows : rows_by_class(labels(members), n_classes)) {
      if (rows.size() < kLeastKnotRows) continue;
      const double ratio = (log_variances(take_rows(points, rows)) - log_variances(points)).mean();
      if (ratio >= least) continue;
      least = ratio;
      for (Index& row : rows) row = members[row];
      tightest = std::move(rows);
    }
  }
  return tightest;
}

/// Starts a component from such rows. The labels only point to it: it must pay for itself on the
/// rows alone. Returns whether it did.
bool add_knot(Plan plan, const RowSet& rows, const std::vector<Index>& knot, ComponentFit& fitted) {
  if (knot.empty() || fitted.fit.k() >= plan.most_k || rows.runtime().stopped()) return false;
  // A knot need not have the common shape, which would widen it until it dissolved.
  plan.objective.prior.shrinkage.reset();
  const auto fit_of = [&](const std::vector<std::vector<Index>>& parts) {
    Fit fit = fit_of_partition(plan, rows, fitted.fit.mixture.model, parts);
    iterate(rows, plan.objective, fit, {.max_steps = kKnotSteps, .stage = std::nullopt});
    return fit;
  };
  std::vector<std::vector<Index>> parts = fitted.cells.members;
  const Fit without = fit_of(parts);
  parts.push_back(knot);
  const Fit with = fit_of(parts);
  if (with.score >= without.score) return false;
  fitted = {with, cells_of(plan, rows, with.mixture)};
  return true;
}

}  // namespace

FineTree fine_tree_of(const Plan& base, const Data& data, Runtime& runtime) {
  Plan plan = plan_for_joining(base);
  plan.family.noise.reset();
  plan.family.equal_weights = false;
  plan.most_k = std::min(kMaxComponents, kMaxCovarianceCells / (data.columns() * data.columns()));
  FineTree tree;
  Table& table = tree.table = working_sample(base);
  Table bare{table.values, table.weights, {}, table.is_complete};
  const auto rows = [&] { return RowSet(bare, *plan.prepared, runtime); };
  TrialLog log;
  ComponentFit fitted = fit_components(plan, rows(), log);
  for (int knots = 0; knots < kMostKnots; ++knots) {
    if (!add_knot(plan, rows(), tightest_labels(fitted.cells, table.labels, base.n_classes),
                  fitted))
      break;
  }

  if (!table.is_complete && !runtime.stopped()) {
    const double rate = rows().sampling_rate();
    std::vector<std::vector<Index>> parts = fitted.cells.members;
    for (const Table& group :
         far_groups(plan, RowSet(data, *plan.prepared, runtime), bare, fitted)) {
      if (std::ssize(parts) == plan.most_k) break;
      std::vector<Index>& part = parts.emplace_back(group.rows());
      std::iota(part.begin(), part.end(), bare.rows());
      const Index n = bare.rows() + group.rows();
      bare.values.conservativeResize(n, Eigen::NoChange);
      bare.values.bottomRows(group.rows()) = group.values;
      // All of such a group's rows are here, which give it a shape but not so large a share.
      bare.weights.conservativeResizeLike(Vector::Ones(n));
      table.weights.conservativeResizeLike(Vector::Constant(n, rate));
      table.labels.conservativeResizeLike(Labels::Constant(n, kNoLabel));
    }
    if (bare.rows() > table.values.rows()) {
      table.values = bare.values;
      Fit fit = fit_of_partition(plan, rows(), fitted.fit.mixture.model, parts);
      fitted = {fit, cells_of(plan, rows(), fit.mixture)};
    }
  }

  tree.components = std::move(fitted.fit.mixture);
  tree.responsibilities = responsibilities(rows(), plan.objective.local(), tree.components);
  const Layout& layout = fitted.cells.layout;
  ComponentTree joined =
      join_components(layout, layout.masses(), least_cluster_mass(rows()) - 0.5, runtime);
  tree.clusters = grouping_at(joined.joins, layout.masses(), joined.n_clusters).groups;
  tree.joins = std::move(joined.joins);
  return tree;
}

}  // namespace mixscout::classifier
