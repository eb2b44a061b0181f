#include "estimators/classifier/fine_tree.hpp"

#include <algorithm>
#include <numeric>

#include "em/e_step.hpp"
#include "estimators/classifier/sample.hpp"
#include "estimators/clustering/far_groups.hpp"
#include "mixscout/limits.hpp"

namespace mixscout::classifier {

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
