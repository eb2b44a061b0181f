#include "search/patches.hpp"

#include <algorithm>

namespace mixscout {
namespace {

std::vector<Merge> overlapping_pairs(const Plan& plan, const Fit& fit) {
  std::vector<Merge> merges = propose_merges(plan, fit);
  std::erase_if(merges, [&](const Merge& merge) {
    const std::vector<Moments>& components = fit.statistics.components;
    return merge.loss > 2 * plan.search.moves.overlapping_loss *
                            std::min(components[merge.kept].mass, components[merge.absorbed].mass);
  });
  return merges;
}

}  // namespace

void remove_patches(const Refiner& refiner, Fit& fit) {
  const Plan& plan = refiner.plan();
  const RowSet& rows = refiner.rows();
  if (plan.models.size() == 1 || rows.runtime().stopped()) return;
  // The pairs are judged under the fit's own model, which has no room to make them look apart.
  const Index fewest = std::max(plan.least_k, fit.k() - std::ssize(overlapping_pairs(plan, fit)));
  if (fewest == fit.k()) return;
  std::vector<Fit> previews = refiner.previews(fit);
  const auto size_of = [](const Fit& each) { return each.mixture.n_parameters(); };
  const auto richest = std::ranges::max_element(previews, {}, size_of);
  if (richest == previews.end() || size_of(*richest) <= size_of(fit)) return;
  Fit rich = refiner.converted(std::move(*richest), std::numeric_limits<double>::infinity());
  while (rich.k() > fewest && refiner.shrink(rich, fewest)) {
  }
  refiner.run_em(rich);
  if (rich.k() >= fit.k() || !rich.is_admissible || !predicts_better(rich, fit)) return;
  refiner.change_model(rich);
  fit = std::move(rich);
}

}  // namespace mixscout
