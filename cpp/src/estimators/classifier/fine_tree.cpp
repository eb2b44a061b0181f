#include "estimators/classifier/fine_tree.hpp"

#include <algorithm>
#include <numeric>

#include "base/covariance.hpp"
#include "em/iterate.hpp"
#include "estimators/classifier/folds.hpp"
#include "estimators/classifier/sample.hpp"
#include "estimators/clustering/far_groups.hpp"
#include "mixscout/limits.hpp"
#include "search/moves.hpp"

namespace mixscout::classifier {

namespace {

/// So many labelled rows give a class a shape, and so many steps let it gather its other rows.
constexpr Index kLeastLabels = 5, kStepsAfterBirth = 5;
/// The log of the product of its variances must be so far below its components'. That is a knot's
/// figure: 2.7 times narrower in three columns.
constexpr double kTight = -6;

/// Seeds can miss a small class that is tight in a few columns only, but its labels show where it
/// is. So the class whose labels are tightest beside their components is tried as a component.
ComponentFit with_tightest_class(const Plan& plan, const RowSet& rows, const Labels& labels,
                                 ComponentFit fitted) {
  const Mixture& mixture = fitted.fit.mixture;
  Vector around = Vector::Zero(labels.size());  // The log volume of each row's component.
  for (Index j = 0; j < mixture.n_components(); ++j)
    around(fitted.cells.members[j]).setConstant(sum_of_logs(component_variances(mixture, j)));
  Split birth;
  double least = kTight;
  for (const std::vector<Index>& members : rows_by_class(labels, labels.maxCoeff() + 1)) {
    if (std::ssize(members) < kLeastLabels) continue;
    Moments own = moments_of(plan, rows, mixture.model, members)[0];
    const Vector variances = Covariance(own.scatter).variances() / own.mass;
    const double ratio =
        sum_of_logs(variances + plan.objective.prior.floor) - around(members).mean();
    if (ratio >= least) continue;
    least = ratio;
    birth.added = std::move(own);
  }
  if (least == kTight) return fitted;
  // As light as its labels, it would be drawn toward the common shape and gather nothing.
  birth.added *= rows.weight() / static_cast<double>(fitted.fit.k()) / birth.added.mass;
  Fit fit = after_moves(plan, rows, fitted.fit, {&birth, 1}, {});
  iterate(rows, plan.objective, fit, {.max_steps = kStepsAfterBirth, .least_k = 1});
  // The steps alone would lower the score too.
  Fit plain = fitted.fit;
  iterate(rows, plan.objective, plain, {.max_steps = kStepsAfterBirth + 1, .least_k = 1});
  if (fit.k() <= plain.k() || !fit.beats(plain)) return fitted;
  return {fit, cells_of(plan, rows, fit.mixture)};
}

}  // namespace

FineTree fine_tree_of(const Plan& base, const Data& data, Runtime& runtime) {
  Plan plan = plan_for_joining(base);
  plan.family.noise.reset();
  plan.family.equal_weights = false;
  plan.most_k = most_components(plan.profile().d(), plan.models[0]);
  FineTree tree;
  Table& table = tree.table = working_sample(base);
  Table bare{table.values, table.weights, {}, table.is_complete};
  const auto rows = [&] { return RowSet(bare, *plan.prepared, runtime); };
  TrialLog log;
  ComponentFit fitted = fit_components(plan, rows(), log);
  if (is_elliptical(plan.family) && fitted.fit.k() < plan.most_k && !runtime.stopped())
    fitted = with_tightest_class(plan, rows(), table.labels, std::move(fitted));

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
