#include "estimators/kmeans/iterate.hpp"

#include <utility>

namespace mixscout::kmeans {
namespace {

/// Bounds a phase of k-means that rounding errors keep from settling.
constexpr Index kMostInnerSteps = 1000;

/// The squared distance that each centre has moved.
Vector squared_shifts(const Clusters& clusters, const Matrix& centres) {
  const Matrix& factor = clusters.factors[0];
  return Factor(factor).apply(centres - clusters.centres).rowwise().squaredNorm();
}

/// Whether the groups are those that the clusters came from. No labels are kept to compare, but a
/// row that changes group moves two centres by about a deviation over their masses.
bool is_unchanged(const Clusters& clusters, const Vector& masses, const Groups& groups) {
  if (masses.size() == 0 || !masses.isApprox(groups.masses, 1e-12)) return false;
  return squared_shifts(clusters, groups.centres).dot(masses.cwiseAbs2()) <=
         1e-10 * clusters.mean_cost();
}

/// Phase 1: k-means steps under a fixed metric.
Groups k_means(Rows& rows, const Objective& objective, Index n_steps, const Run& run) {
  Groups groups = rows.regroup(objective, run.clusters);
  if (n_steps == 1) return groups;
  Clusters clusters = run.clusters;
  Vector masses = run.masses;
  const auto is_done = [&] {
    // Medians can stay put while rows move, but then the next labels are these.
    return objective.uses_medians() ? groups.centres == clusters.centres
                                    : is_unchanged(clusters, masses, groups);
  };
  for (Index step = 1; step < n_steps && !is_done() && !rows.runtime().stopped(); ++step) {
    clusters.centres = groups.centres;
    masses = groups.masses;
    groups = rows.regroup(objective, clusters);
  }
  return groups;
}

/// Moments are summed about the old centres, and lose their digits if those were far off.
bool has_lost_digits(const Clusters& start, const Clusters& next) {
  return squared_shifts(next, start.centres).maxCoeff() > 1e8 * next.mean_cost();
}

}  // namespace

void iterate(Rows& rows, const Objective& objective, const Schedule& schedule, Run& run,
             const Moments& others) {
  Runtime& runtime = rows.runtime();
  run.has_converged = run.is_settled;
  bool may_restart = run.history.empty() && !objective.uses_medians();
  while (
      run.history.empty() ||
      (!run.has_converged && std::ssize(run.history) < schedule.max_iter && !runtime.stopped())) {
    Groups groups = k_means(rows, objective, schedule.inner_iter.value_or(kMostInnerSteps), run);
    if (!objective.uses_medians() && is_unchanged(run.clusters, run.masses, groups)) {
      run.has_converged = run.is_settled = true;
      return;
    }
    Vector masses = groups.masses;
    if (others.mass > 0) {
      groups.spreads[0] += others.scatter;
      groups.masses[0] += others.mass;
    }
    Clusters next = best_clusters(objective, groups);
    if (std::exchange(may_restart, false) && has_lost_digits(run.clusters, next)) {
      run.clusters = std::move(next);
      continue;
    }
    const double inertia = next.inertia + (groups.set_aside * rows.outlier_cost());
    if (!run.history.empty()) {
      // Only rounding errors and pseudo-rows can make J rise, and then the step is not taken.
      run.is_settled = !(inertia < run.inertia() * (1 - 1e-15));
      run.has_converged = run.is_settled || run.inertia() - inertia < schedule.tol * run.inertia();
      if (run.is_settled) return;
    }
    run.clusters = std::move(next);
    run.masses = std::move(masses);
    run.set_aside = groups.set_aside;
    run.history.push_back(inertia);
    if (schedule.report_scale) {
      runtime.report({std::ssize(run.history), Stage::cem, run.clusters.k(),
                      inertia * *schedule.report_scale});
    }
  }
}

Run run_from(Clusters start, const Table& table, const Objective& objective,
             const Schedule& schedule, Runtime& runtime) {
  Run run(std::move(start));
  Rows rows(table, runtime);
  iterate(rows, objective, schedule, run);
  return run;
}

}  // namespace mixscout::kmeans
