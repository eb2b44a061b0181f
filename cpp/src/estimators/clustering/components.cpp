#include "estimators/clustering/components.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "base/covariance.hpp"
#include "base/indexing.hpp"
#include "data/cuts.hpp"
#include "data/seeds.hpp"
#include "search/paths.hpp"

namespace mixscout {
namespace {

/// The seeds in many columns, and in two. A component costs d^2 + 20 for each row, so few columns
/// afford more seeds; and only there can so many groups lie side by side that they look like one.
constexpr Index kFewestSeeds = 48, kMostSeeds = 256;
/// Each seed needs so many rows, and gets so many where there are enough.
constexpr double kLeastRowsPerSeed = 12;
constexpr Index kRowsPerSeed = 171;
/// Beyond so many columns the covariances are diagonal.
constexpr Index kMostCorrelatedColumns = 128;
/// Up to so many starts are made, while each has cost less than its share of so many multiply-adds.
constexpr Index kMostStarts = 4;
constexpr double kWorkForStarts = 2e7;
/// A component is split along a valley whose ratio is below this.
constexpr double kInnerValley = 0.4;
/// Of Lloyd's algorithm, before the first merge and after the last; and of the best start, as far
/// as kWorkForStarts allows.
constexpr int kSteps = 3;
constexpr Index kMostFinalSteps = 10;
constexpr int kMostSplittingRounds = 12;
constexpr double kLeastClusterRows = 5;

double cost_of_component(const Plan& plan) {
  const auto d = static_cast<double>(plan.profile().d());
  return (plan.models[0].is_diagonal() ? 4 * d : d * d) + 20;
}

Index affordable_seeds(const Plan& plan) {
  const auto d = static_cast<double>(plan.profile().d());
  return std::clamp(static_cast<Index>(kMostSeeds * 24 / ((d * d) + 20)), kFewestSeeds, kMostSeeds);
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

/// The ways to cut a cell in two along its longest and its most bimodal direction.
std::vector<Labels> cuts_of(const Layout& layout, Index j) {
  const Cell& cell = layout.cell(j);
  const Vector ones = Vector::Ones(cell.mean.size());
  return candidate_cuts({Factor(layout.whitener()).apply(cell.residuals), cell.weights, {}}, ones,
                        1e-6 * ones, {.whitened = false});
}

/// Moves the rows of side 1 from a part to a new one.
void split_part(std::vector<std::vector<Index>>& parts, Index j, const Labels& sides) {
  const std::vector<Index> rows = std::exchange(parts[j], {});
  parts.emplace_back();
  for (Index i = 0; i < sides.size(); ++i)
    (sides[i] == 0 ? parts[j] : parts.back()).push_back(rows[i]);
}

/// The cut of a cell that lies in a clear valley, or nothing.
Labels cut_in_valley(const Layout& layout, Index j, double least_mass) {
  const Vector& weights = layout.cell(j).weights;
  for (const Labels& sides : cuts_of(layout, j)) {
    const double second = weights.dot(sides.cast<double>());
    if (std::min(second, weights.sum() - second) < least_mass) continue;
    const Valley valley = layout.valley_within(j, sides, JoiningRule().smoothing);
    if (valley.ratio < kInnerValley && valley.z > JoiningRule::least_z(layout.k())) return sides;
  }
  return {};
}

}  // namespace

Plan plan_for_joining(Plan plan) {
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
  const Index d = plan.profile().d();
  const Table& table = plan.prepared->table;
  const bool correlates = d > 1 && d <= kMostCorrelatedColumns && table.rows() > d + 2;
  plan.models = {CovarianceModel::parse(correlates ? "VVV" : "VVI")};
  plan.objective.prior.shrinkage = Shrinkage();
  if (is_elliptical(plan.family)) {
    Vector& floor = plan.objective.prior.floor;
    floor = floor.cwiseMax(tie_variances(table.values, table.weights));
  }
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
  const Index n_seeds =
      std::min({n, affordable_seeds(plan), (2 * plan.most_k) + 2,
                std::max<Index>(4, static_cast<Index>(rows.weight() / kLeastRowsPerSeed))});
  const double work = static_cast<double>(n * n_seeds) * cost_of_component(plan);
  const Index n_starts =
      plan.options.n_init *
      std::clamp<Index>(static_cast<Index>(kWorkForStarts / work), 1, kMostStarts);
  const Refiner refiner(plan, rows, log);
  std::vector<Fit> fits(n_starts);
  rows.runtime().parallel_tasks(n_starts, [&](Index start) {
    if (start > 0 && rows.runtime().stopped()) return;
    Random random(derive(plan.options.seed, start));
    if (start == 1) {
      fits[start] = divide(refiner, plan.models[0], std::min(plan.most_k, n_seeds), random);
      return;
    }
    const auto seeded = start % 3 == 2 && is_elliptical(plan.family) ? whitened_fit : seeded_fit;
    fits[start] = descend(refiner, seeded(plan, rows, n_seeds, random), random);
  });
  Fit best = std::move(fits[0]);
  for (Fit& fit : fits | std::views::drop(1)) {
    if (fit.k() > 0 && fit.beats(best)) best = std::move(fit);
  }
  const double step = static_cast<double>(n * best.k()) * cost_of_component(plan);
  refiner.run_em(best, std::min(kMostFinalSteps, static_cast<Index>(kWorkForStarts / step)));
  return refit_components(plan, rows, std::move(best));
}

ComponentFit refit_components(const Plan& plan, const RowSet& rows, Fit fit) {
  const double least = least_mass(rows, plan.objective, fit.mixture);
  for (int round = 0;; ++round) {
    iterate(rows, plan.objective, fit, {.max_steps = 1, .least_k = 1});
    Cells cells = cells_of(plan, rows, fit.mixture);
    std::vector<std::vector<Index>> parts = cells.members;
    if (round < kMostSplittingRounds && !rows.runtime().stopped()) {
      std::vector<Labels> cuts(fit.k());
      rows.runtime().parallel_for(
          fit.k(), [&](Index j) { cuts[j] = cut_in_valley(cells.layout, j, least); });
      for (Index j = 0; j < fit.k() && std::ssize(parts) < plan.most_k; ++j) {
        if (cuts[j].size() > 0) split_part(parts, j, cuts[j]);
      }
    }
    if (std::ssize(parts) == fit.k()) return {std::move(fit), std::move(cells)};
    Fit finer = fit_of_partition(plan, rows, fit.mixture.model, parts);
    // On few rows, chance makes valleys in many columns.
    if (!finer.beats(fit) && finer.score >= fit.score) return {std::move(fit), std::move(cells)};
    finer.history = std::move(fit.history);
    fit = std::move(finer);
  }
}

ComponentFit with_at_least(Index count, const Plan& plan, const RowSet& rows, ComponentFit fitted) {
  const Matrix points =
      embedded(plan.family, rows.table()->values, plan.scales()).unaryExpr([](double x) {
        return std::isnan(x) ? 0 : x;
      });
  const Table all{points, rows.table()->weights, {}};
  const Vector ones = Vector::Ones(points.cols());
  const auto scatter_of = [&](const std::vector<Index>& part) {
    const Table own = all.subset(part);
    const Vector mean = own.values.transpose() * own.weights / own.weights.sum();
    return (own.values.rowwise() - mean.transpose()).rowwise().squaredNorm().dot(own.weights);
  };
  for (int round = 0; round < kMostSplittingRounds; ++round) {
    std::vector<std::vector<Index>> parts = fitted.cells.members;
    std::erase_if(parts, [](const std::vector<Index>& part) { return part.empty(); });
    if (std::ssize(parts) >= count) break;
    std::vector<double> scatters;
    std::ranges::transform(parts, std::back_inserter(scatters), scatter_of);
    while (std::ssize(parts) < count + (round / 2)) {
      rows.runtime().poll();
      const Index widest = std::ranges::max_element(scatters) - scatters.begin();
      if (scatters[widest] < 0) break;
      const std::vector<Labels> cuts =
          candidate_cuts(all.subset(parts[widest]), ones, 1e-6 * ones, {.whitened = false});
      scatters[widest] = -1;
      if (cuts.empty()) continue;
      split_part(parts, widest, cuts[0]);
      scatters[widest] = scatter_of(parts[widest]);
      scatters.push_back(scatter_of(parts.back()));
    }
    Fit finer = fit_of_partition(plan, rows, fitted.fit.mixture.model, parts);
    finer.history = std::move(fitted.fit.history);
    fitted = {finer, cells_of(plan, rows, finer.mixture)};
  }
  return fitted;
}

Fit fit_of_partition(const Plan& plan, const RowSet& rows, CovarianceModel model,
                     const std::vector<std::vector<Index>>& parts) {
  std::vector<Index> taken, labels;
  Index k = 0;
  for (const std::vector<Index>& part : parts) {
    taken.insert(taken.end(), part.begin(), part.end());
    labels.resize(taken.size(), k);
    k += part.empty() ? 0 : 1;
  }
  const Table table = rows.table()->subset(taken);
  const Labels start =
      Eigen::Map<const Eigen::Matrix<Index, Eigen::Dynamic, 1>>(labels.data(), table.rows())
          .cast<std::int64_t>();
  Fit fit;
  fit.mixture = plan.blank(model);
  fit.statistics =
      starting_statistics(plan, rows.part(table).with_start_labels(start), fit.mixture, k);
  iterate(rows, plan.objective, fit, {.max_steps = 1, .stage = std::nullopt});
  return fit;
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
