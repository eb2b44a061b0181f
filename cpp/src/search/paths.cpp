#include "search/paths.hpp"

#include <algorithm>

#include "base/spread.hpp"

namespace mixscout {
namespace {

/// Steps of the chosen algorithm, and a last E step. The rows of a class that is too small are left
/// out of the next estimate, so that an outlier cannot hide by widening a neighbour.
void stir(const Problem& problem, Fit& fit, int steps, Random& random) {
  const Setting& setting = problem.setting();
  for (int step = 0; step <= steps; ++step) {
    remove_components(fit, problem.undersized(fit.mixture, fit.statistics, setting.least_k));
    problem.maximise(fit.statistics, fit.mixture, setting.collapse_size(fit.mixture.model) - 0.5);
    if (problem.runtime().stopped()) step = steps;
    problem.expect(fit, step < steps ? assignment_of(setting.options.algorithm) : Assignment::soft,
                   random.key());
    record(problem, fit, Stage::search);
  }
}

/// One component for each labelled class, or one for all the rows but far outliers.
Fit undivided(const Problem& problem, CovarianceModel model) {
  const Setting& setting = problem.setting();
  const Index k = std::max<Index>(1, setting.n_classes);
  Fit fit;
  fit.mixture = blank_with_classes(setting, model, k);
  if (setting.n_classes > 0) {
    fit.statistics = problem.starting_statistics(fit.mixture, k, {});
  } else {
    const double n = problem.n_rows();
    const Matrix scatter = n * setting.profile().scale.cwiseAbs2();
    fit.statistics.components = {
        {n, 0, setting.profile().centre, in_form(scatter, model.is_diagonal())}};
    fit.statistics.background_mass = 0.1 * n;
  }
  problem.maximise(fit.statistics, fit.mixture);
  problem.expect(fit);
  record(problem, fit, Stage::search);
  return fit;
}

}  // namespace

Fit descend(const Refiner& refiner, Fit seeded, Random& random) {
  const Problem& problem = refiner.problem();
  const Setting& setting = problem.setting();
  Fit fit = std::move(seeded);
  Fit best;
  // From 1/k the classes take a while to drift apart.
  const bool starts_flat =
      setting.options.seeding == Seeding::uniform || setting.options.seeding == Seeding::random;
  stir(problem, fit, starts_flat ? 40 : 6, random);
  for (;;) {
    refiner.settle(fit, 2);
    if (fit.k() <= setting.most_k && (best.k() == 0 || fit.beats(best))) best = fit;
    const double price = problem.price_of_component(fit.mixture);
    const std::vector<Merge> merges = propose_merges(problem, fit);
    if (fit.k() <= setting.least_k || merges.empty()) break;
    const bool is_past_best =
        best.is_sound && fit.k() < best.k() - 1 && fit.score > best.score + (8 * price);
    if (best.k() > 0 && (is_past_best || problem.runtime().stopped())) break;

    const Index spare = fit.k() - setting.least_k;
    // Merges that pay go together. So do others while there are far too many components.
    const double most_loss = std::max(price, fit.k() > setting.most_k + 4 ? 2 * merges[0].loss : 0);
    std::vector<Merge> chosen = disjoint_merges(merges, std::min(spare, fit.k() / 3), most_loss);
    if (chosen.empty()) chosen = {merges[0]};
    fit = after_moves(problem, fit, {}, chosen, assignment_of(setting.options.algorithm),
                      random.key());
    stir(problem, fit, 1, random);
  }
  refiner.settle(best);
  return best;
}

Fit divide(const Refiner& refiner, CovarianceModel model, Index most_k, Random& random) {
  const Problem& problem = refiner.problem();
  const Setting& setting = problem.setting();
  Fit fit = undivided(problem, model);
  refiner.settle(fit);
  Fit best;
  for (int misses = 0;;) {
    if (fit.k() >= setting.least_k) {
      const bool is_better = best.k() == 0 || fit.beats(best);
      if (is_better) best = fit;
      misses = is_better ? 0 : misses + 1;
    }
    if (misses == 2 || fit.k() >= most_k || problem.runtime().stopped()) break;
    const std::vector<Split> splits = refiner.splits_of(fit, random);
    if (splits.empty()) break;
    const double least_gain = std::max(problem.price_of_component(fit.mixture),
                                       setting.options.n_components ? 0.5 * splits[0].gain : 0);
    const Index n_good =
        std::ranges::count_if(splits, [&](const Split& split) { return split.gain > least_gain; });
    const Index k = fit.k();
    fit = after_moves(problem, fit,
                      std::span(splits).first(std::clamp<Index>(n_good, 1, most_k - k)), {});
    record(problem, fit, Stage::search);
    climb(problem, fit,
          {.max_steps = 8, .tolerance = 1e-3 * problem.n_rows(), .least_k = setting.least_k});
    refiner.ledger().note(problem, fit);
    if (fit.k() <= k) break;
  }
  if (best.k() > 0) refiner.settle(best);
  return best;
}

}  // namespace mixscout
