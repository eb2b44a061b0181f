#include "estimators/clustering/splitting.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "data/cuts.hpp"
#include "em/iterate.hpp"
#include "grouping/inner_cuts.hpp"
#include "search/moves.hpp"
#include "search/seeding.hpp"

namespace mixscout {
namespace {

constexpr int kMostSplittingRounds = 12;
constexpr Index kStepsAfterSplits = 3;

/// Moves the rows of side 1 from a part to a new one.
void split_part(std::vector<std::vector<Index>>& parts, Index j, const Labels& sides) {
  const std::vector<Index> rows = std::exchange(parts[j], {});
  parts.emplace_back();
  for (Index i = 0; i < sides.size(); ++i)
    (sides[i] == 0 ? parts[j] : parts.back()).push_back(rows[i]);
}

std::vector<Split> inner_splits(const Plan& plan, const RowSet& rows, const ComponentFit& fitted) {
  const Fit& fit = fitted.fit;
  const double least = least_mass(rows, plan.objective, fit.mixture);
  std::vector<Split> splits(fit.k());
  rows.runtime().parallel_for(fit.k(), [&](Index j) {
    const Layout& layout = fitted.cells.layout;
    Labels sides = cut_between_cores(layout, j);
    const bool is_shared_tail = sides.size() > 0;
    if (sides.size() == 0) sides = cut_in_valley(layout, j, least);
    if (sides.size() == 0) sides = cut_around_knot(layout, j);
    if (sides.size() == 0) return;
    const std::vector<Moments> parts =
        moments_of(plan, rows, fitted.fit.mixture.model, fitted.cells.members[j], sides);
    // A tail that belongs to several clusters must be split, whether or not that pays.
    const double gain = is_shared_tail ? std::numeric_limits<double>::infinity() : 0;
    splits[j] = {j, parts[0], parts[1], gain};
  });
  std::erase_if(splits, [](const Split& split) { return split.parent == Split::kNoParent; });
  splits.resize(std::clamp<Index>(plan.most_k - fit.k(), 0, std::ssize(splits)));
  return splits;
}

}  // namespace

ComponentFit refit_components(const Plan& plan, const RowSet& rows, Fit fit) {
  iterate(rows, plan.objective, fit, {.max_steps = 1, .least_k = plan.least_k});
  ComponentFit fitted{fit, cells_of(plan, rows, fit.mixture)};
  for (int round = 0; round < kMostSplittingRounds && !rows.runtime().stopped(); ++round) {
    const std::vector<Split> splits = inner_splits(plan, rows, fitted);
    if (splits.empty()) break;
    Fit finer = after_moves(plan, rows, fitted.fit, splits, {});
    iterate(rows, plan.objective, finer, {.max_steps = kStepsAfterSplits, .least_k = plan.least_k});
    double allowed = fitted.fit.score;
    for (const Split& split : splits) allowed += 2 * split.gain;
    if (finer.k() <= fitted.fit.k() || finer.score >= allowed) break;
    fitted = {finer, cells_of(plan, rows, finer.mixture)};
  }
  return fitted;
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
    // Heavy components took all the rows of light ones that they overlap.
    Vector& weights = finer.mixture.weights;
    if (round > 0) weights.setConstant(weights.mean());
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

std::vector<Moments> moments_of(const Plan& plan, const RowSet& rows, CovarianceModel model,
                                const std::vector<Index>& members, const Labels& sides) {
  const Table table = rows.table()->subset(members);
  return starting_statistics(plan, rows.part(table).with_start_labels(sides), plan.blank(model),
                             sides.size() > 0 ? 2 : 1)
      .components;
}

}  // namespace mixscout
