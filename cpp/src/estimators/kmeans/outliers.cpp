#include "estimators/kmeans/outliers.hpp"

#include <algorithm>
#include <cmath>

#include "base/indexing.hpp"
#include "engine/compiled_pass.hpp"
#include "estimators/kmeans/requests.hpp"
#include "estimators/kmeans/support.hpp"

namespace mixscout::kmeans {
namespace {

/// How many deviations beyond the shell of the widest cluster a row must lie.
constexpr double kFar = 15;

struct Costs {
  Labels labels;
  Vector values;
};

Costs costs_of(const Table& table, const Objective& objective, const Clusters& clusters,
               Runtime& runtime) {
  Costs costs{Labels(table.rows()), Vector(table.rows())};
  run_pass(table.values, cost_request(objective, clusters), runtime,
           {.labels = costs.labels.data(), .log_densities = costs.values.data()});
  costs.values *= cost_per_score(objective);
  return costs;
}

/// The cost beyond which a row is far, judged by these rows.
double far_cost(const Table& table, const Objective& objective, const Costs& costs,
                const std::vector<Index>& rows) {
  Vector sums = Vector::Zero(costs.labels.maxCoeff() + 1);
  Vector masses = Vector::Constant(sums.size(), 1e-300);
  for (const Index row : rows) {
    sums[costs.labels[row]] += table.weights[row] * costs.values[row];
    masses[costs.labels[row]] += table.weights[row];
  }
  // More columns are never independent, so they make the shell no thinner.
  const Index d = std::min(table.values.cols(), kMostWhitenedColumns);
  const double ratio = 1 + (kFar / std::sqrt(static_cast<double>(d)));
  return sums.cwiseQuotient(masses).maxCoeff() * (objective.uses_medians() ? ratio : ratio * ratio);
}

}  // namespace

Screening screen(const Table& table, const Objective& objective, const Clusters& clusters,
                 Runtime& runtime) {
  const Index n = table.rows();
  const Costs costs = costs_of(table, objective, clusters, runtime);
  Screening keep_all{.outlier_cost = {}, .is_exceeded = false, .inliers = first_indices(n)};
  // Beside a few very heavy rows all others look far, and then none is an exception.
  const Index least_inliers = std::max(clusters.k(), (n + 1) / 2);
  const double outlier_cost = far_cost(table, objective, costs, keep_all.inliers);
  const Index n_within = (costs.values.array() <= outlier_cost).count();
  if (n_within < least_inliers) return keep_all;
  Screening screening{outlier_cost, n_within < n, keep_all.inliers};

  std::vector<Index> trusted = screening.inliers;
  const Index n_suspects = std::max(n / 40, std::min<Index>(4, n / 10));
  std::ranges::nth_element(trusted, trusted.end() - n_suspects, {},
                           [&](Index row) { return costs.values[row]; });
  trusted.resize(n - n_suspects);
  std::ranges::sort(trusted);
  Vector sizes = Vector::Zero(clusters.k());
  for (const Index row : trusted) sizes[costs.labels[row]] += std::max(1.0, table.weights[row]);
  // Where all clusters are small, a small one is nothing odd.
  const double least = std::min(kLeastClusterRows - 0.5, 0.1 * sizes.mean());
  std::erase_if(trusted, [&](Index row) { return sizes[costs.labels[row]] < least; });
  // The others would look far from a metric that these few rows had to themselves.
  const Index needed = 2 * (clusters.k() + (objective.is_diagonal() ? 2 : table.values.cols()));
  Objective judge = objective;
  judge.per_cluster = false;
  if (!judge.is_diagonal() && std::ssize(trusted) < needed)
    judge.metric = Metric::weighted_euclidean;
  if (std::ssize(trusted) < (2 * clusters.k()) + 4) return screening;

  std::vector<Index> kept = first_indices(clusters.k());
  std::erase_if(kept, [&](Index j) { return sizes[j] < least; });
  Clusters start{take_rows(clusters.centres, kept), {}};
  for (const Index j : kept) start.factors.push_back(clusters.factor(j));
  if (clusters.factors.size() == 1) start.factors.resize(1);
  const Schedule once{.max_iter = 1, .tol = 0, .inner_iter = 1, .report_scale = {}};
  const Run refit = run_from(std::move(start), table.subset(trusted), judge, once, runtime);
  const Costs fair = costs_of(table, judge, refit.clusters, runtime);
  const double limit = far_cost(table, judge, fair, trusted);
  std::erase_if(screening.inliers, [&](Index row) { return fair.values[row] > limit; });
  return std::ssize(screening.inliers) < least_inliers ? keep_all : screening;
}

}  // namespace mixscout::kmeans
