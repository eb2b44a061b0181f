#include "estimators/clustering/components.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "base/covariance.hpp"
#include "base/indexing.hpp"
#include "data/seeds.hpp"
#include "estimators/clustering/ties.hpp"
#include "search/paths.hpp"

namespace mixscout {
namespace {

/// The seeds in many columns, and in two. A component costs d^2 + 20 for each row, so few columns
/// afford more seeds; and only there can so many groups lie side by side that they look like one.
constexpr Index kFewestSeeds = 48, kMostSeeds = 256;
/// Each seed needs so many rows, and gets so many where there are enough.
constexpr double kLeastRowsPerSeed = 12;
constexpr Index kRowsPerSeed = 171;
/// Up to so many starts are made, while each has cost less than its share of so many multiply-adds.
constexpr Index kMostStarts = 4;
constexpr double kWorkForStarts = 2e7;
/// Of Lloyd's algorithm, before the first merge and after the last; and of the best start, as far
/// as kWorkForStarts allows.
constexpr int kSteps = 3;
constexpr Index kMostFinalSteps = 10;
/// Seeds miss a rare group beside a large one, so the best start's components are split so often.
constexpr int kSplittingRounds = 2;
/// The surcharge at which a mean pays about what it gains by chance.
constexpr double kLeastSurcharge = -0.75;
/// The axes of a subspace are sums of many columns, so groups are nearly normal there and need no
/// surcharge. And k groups have about k axes, while two of them differ along only one.
constexpr double kSubspaceSurcharge = -0.25;
/// Components are much alike if sharing a covariance raises the score by less than this for a row.
/// It is what a row loses if its component is 2.7 times too wide in one direction.
constexpr double kMostTiedLoss = 1;
constexpr double kLeastClusterRows = 5;

double cost_of_component(const Plan& plan, bool is_diagonal) {
  const auto d = static_cast<double>(plan.profile().d());
  return (is_diagonal ? 4 * d : d * d) + 20;
}

Index affordable_seeds(const Plan& plan) {
  const double cost = cost_of_component(plan, /*is_diagonal=*/false);
  return std::clamp(static_cast<Index>(kMostSeeds * 24 / cost), kFewestSeeds, kMostSeeds);
}

/// Seeds on the whitened rows. They find groups that lie side by side, which others cut across.
Fit whitened_fit(const Plan& plan, const RowSet& rows, Index count, Random& random) {
  const Table& table = *rows.table();
  const Mixture one =
      fit_of_partition(plan, rows, plan.models[0], {first_indices(table.rows())}).mixture;
  const Matrix centred = table.values.rowwise() - one.means.row(0);
  const Matrix points = Factor(Covariance(one.covariances[0]).whitener())
                            .apply(centred.array().isNaN().select(0, centred));
  const Seeds seeds = choose_seeds(points, table.weights, count, random, false);
  std::vector<std::vector<Index>> parts(count);
  for (Index row = 0; row < table.rows(); ++row) parts[seeds.nearest[row]].push_back(row);
  return fit_of_partition(plan, rows, plan.models[0], parts);
}

/// Splits the components that hide a rare group, and merges again.
Fit with_rare_groups(const Refiner& refiner, Fit fit, Random& random) {
  for (int round = 0; round < kSplittingRounds; ++round) {
    if (!refiner.split_all_that_pay(fit, refiner.splits_of(fit, random))) break;
    fit = descend(refiner, std::move(fit), random);
  }
  return fit;
}

/// A covariance of its own lets a component cover two close groups at little loss. A shared one is
/// learned from all the groups, and shows the gap. So if the components are much alike, a start
/// with a shared covariance is made too. If it wins with more components, it is returned under the
/// plan's own model.
std::optional<Fit> tied_rival(const Refiner& refiner, const Fit& best, Index n_seeds,
                              Random& random) {
  const Plan& plan = refiner.plan();
  const RowSet& rows = refiner.rows();
  if (!is_elliptical(plan.family) || rows.runtime().stopped()) return {};
  Plan tied = plan;
  tied.models = {CovarianceModel::parse(plan.models[0].is_diagonal() ? "EEI" : "EEE")};
  const Refiner as_tied(tied, rows, refiner.log());
  if (as_tied.previews(best)[0].score > best.score + (kMostTiedLoss * rows.weight())) return {};
  const Fit rival = with_rare_groups(
      as_tied, descend(as_tied, seeded_fit(tied, rows, n_seeds, random), random), random);
  if (rival.k() <= best.k() || !rival.beats(best)) return {};
  Fit own = std::move(refiner.previews(rival)[0]);
  e_step(rows, plan.objective, own);
  // A shared covariance allows smaller components.
  return own.is_admissible ? std::optional(std::move(own)) : std::nullopt;
}

}  // namespace

Plan plan_for_joining(Plan plan, bool in_subspace) {
  plan.n_classes = 0;
  plan.least_k = 1;
  plan.objective.proportions_from_unlabelled = false;
  plan.objective.negligible = 1e-5;
  if (plan.objective.least_size.rule != LeastSize::Rule::stated)
    plan.objective.least_size = {LeastSize::Rule::few_rows};
  // The joining needs the components in the right places, not converged.
  plan.search.seeds.most_lloyd_steps = kSteps;
  plan.search.paths.burn_in = kSteps;
  plan.search.moves.em_steps = kSteps;
  plan.search.paths.steps_between_merges = 0;
  plan.search.paths.penalties_past_best = 0;
  if (!has_covariances(plan.family)) return plan;
  const std::vector<Index> columns = joint_columns(plan.family, plan.profile().d());
  const Index d = std::ssize(columns);
  const Table& table = plan.prepared->table;
  const bool correlates =
      !plan.has_costly_gaps() && d > 1 && d <= kMostCorrelatedColumns && table.rows() > d + 2;
  plan.models = {CovarianceModel::parse(correlates ? "VVV" : "VVI")};
  // A component has to pay on all the rows, of which the sample has only this share.
  const double rate =
      std::min(1.0, static_cast<double>(rows_for_components(plan)) / plan.prepared->weight());
  Shrinkage& shrinkage = plan.objective.prior.shrinkage.emplace();
  shrinkage.surcharge = std::max(kLeastSurcharge, ((1 + shrinkage.surcharge) * rate) - 1);
  if (in_subspace) shrinkage.surcharge = std::min(shrinkage.surcharge, kSubspaceSurcharge);
  const Matrix values = take_columns(table.values, columns);
  if (correlates) shrinkage.uncorrelated = yes_no_columns(values);
  Vector& floor = plan.objective.prior.floor;
  floor(columns) = take(floor, columns).cwiseMax(tie_variances(values, table.weights));
  return plan;
}

Index rows_for_components(const Plan& plan) {
  return std::min(kMostClusteringRows, kRowsPerSeed * affordable_seeds(plan));
}

Fit seeded_fit(const Plan& plan, const RowSet& rows, Index count, Random& random) {
  const Table& table = *rows.table();
  Vector chances = table.weights;
  Matrix drawn(count / 2, table.values.cols());
  for (auto seed : drawn.rowwise()) {
    const Index row = random.choose(chances);
    chances[row] = 0;
    const auto values = table.values.row(row).array();
    seed = values.isNaN().select(plan.profile().centre.transpose(), values);
  }
  return Seeder(plan, rows).seed(plan.models[0], count, Seeding::kmeans, random, drawn);
}

ComponentFit fit_components(const Plan& plan, const RowSet& rows, TrialLog& log) {
  const Index n = rows.table()->rows();
  const Index n_seeds = std::min(
      n,
      std::max(
          2 * plan.least_k,
          std::min({affordable_seeds(plan), (2 * plan.most_k) + 2,
                    std::max<Index>(4, static_cast<Index>(rows.weight() / kLeastRowsPerSeed))})));
  const double work =
      static_cast<double>(n * n_seeds) * cost_of_component(plan, plan.models[0].is_diagonal());
  const Index n_starts =
      plan.options.n_init *
      std::clamp<Index>(static_cast<Index>(kWorkForStarts / work), 1, kMostStarts);
  const Refiner refiner(plan, rows, log);
  std::vector<Fit> fits(n_starts);
  rows.runtime().parallel_tasks(n_starts, [&](Index start) {
    if (start > 0 && rows.runtime().stopped()) return;
    Random own(derive(plan.options.seed, start));
    if (start == 1) {
      fits[start] = divide(refiner, plan.models[0], std::min(plan.most_k, n_seeds), own);
      return;
    }
    const auto seeded = start % 3 == 2 && is_elliptical(plan.family) ? whitened_fit : seeded_fit;
    fits[start] = descend(refiner, seeded(plan, rows, n_seeds, own), own);
  });
  Fit best = std::move(fits[0]);
  for (Fit& fit : std::span(fits).subspan(1)) {
    if (fit.k() > 0 && fit.beats(best)) best = std::move(fit);
  }
  Random random(derive(plan.options.seed, n_starts));
  best = with_rare_groups(refiner, std::move(best), random);
  const double step =
      static_cast<double>(n * best.k()) * cost_of_component(plan, plan.models[0].is_diagonal());
  const Index n_final_steps = std::min(kMostFinalSteps, static_cast<Index>(kWorkForStarts / step));
  if (std::optional<Fit> tied = tied_rival(refiner, best, n_seeds, random)) best = *std::move(tied);
  refiner.run_em(best, n_final_steps);
  return refit_components(plan, rows, std::move(best));
}

ComponentTree join_components(const Layout& layout, const Vector& sizes, double least_size,
                              Runtime& runtime) {
  const std::vector<Link> links = link_components(layout, sizes, least_size, {}, runtime);
  return {tree_of(links, sizes, least_size), 1 + std::ranges::count_if(links, &Link::is_cut)};
}

double least_cluster_mass(const RowSet& rows) {
  return std::min(kLeastClusterRows, rows.weight() / 4);
}

}  // namespace mixscout
