#include "search/patches.hpp"

#include <algorithm>

namespace mixscout {
namespace {

/// What a row loses when two equal Gaussians three deviations apart are merged.
constexpr double kOverlappingLoss = 0.08;

std::vector<Merge> overlapping_pairs(const Problem& problem, const Fit& fit) {
  std::vector<Merge> merges = propose_merges(problem, fit);
  std::erase_if(merges, [&](const Merge& merge) {
    const std::vector<Moments>& components = fit.statistics.components;
    return merge.loss > 2 * kOverlappingLoss *
                            std::min(components[merge.kept].mass, components[merge.absorbed].mass);
  });
  return merges;
}

}  // namespace

void remove_patches(const Refiner& refiner, Fit& fit) {
  const Problem& problem = refiner.problem();
  const Setting& setting = problem.setting();
  if (setting.models.size() == 1 || problem.runtime().stopped()) return;
  // The pairs are judged under the fit's own model, which has no room to make them look apart.
  const Index fewest =
      std::max(setting.least_k, fit.k() - std::ssize(overlapping_pairs(problem, fit)));
  if (fewest == fit.k()) return;
  std::vector<Fit> previews = refiner.previews(fit);
  const auto size_of = [](const Fit& each) { return each.mixture.n_parameters(); };
  const auto richest = std::ranges::max_element(previews, {}, size_of);
  if (richest == previews.end() || size_of(*richest) <= size_of(fit)) return;
  Fit rich = refiner.converted(std::move(*richest), std::numeric_limits<double>::infinity());
  while (rich.k() > fewest && refiner.shrink(rich, fewest)) {
  }
  refiner.settle(rich);
  if (rich.k() >= fit.k() || !rich.is_sound || !predicts_better(rich, fit)) return;
  refiner.change_model(rich);
  fit = std::move(rich);
}

}  // namespace mixscout
