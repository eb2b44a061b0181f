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
  const auto size_of = [&](CovarianceModel model) {
    return model.n_parameters(2, fit.mixture.n_columns());
  };
  const CovarianceModel richest = std::ranges::max(setting.models, {}, size_of);
  if (size_of(richest) == size_of(fit.mixture.model) || fit.k() <= setting.least_k ||
      problem.runtime().stopped() || overlapping_pairs(problem, fit).empty()) {
    return;
  }
  // The pairs are judged under the fit's own model, which has no room to make them look apart.
  const Index fewest =
      std::max(setting.least_k, fit.k() - std::ssize(overlapping_pairs(problem, fit)));
  Fit rich = refiner.converted(fit, richest, -std::numeric_limits<double>::infinity());
  while (rich.k() > fewest && refiner.shrink(rich, fewest)) {
  }
  refiner.settle(rich);
  if (rich.k() >= fit.k() || !rich.is_sound || !predicts_better(rich, fit)) return;
  refiner.change_model(rich);
  fit = std::move(rich);
}

}  // namespace mixscout
