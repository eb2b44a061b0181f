#include "search/paths.hpp"

#include <algorithm>

#include "base/covariance.hpp"

namespace mixscout {
namespace {

/// Steps of the chosen algorithm, and one of EM. The rows of a class that is too small are left
/// out of the next estimate, so that an outlier cannot hide by widening a neighbour.
void burn_in(const Plan& plan, const RowSet& rows, Fit& fit, int steps, Random& random) {
  IterateOptions options{.max_steps = steps,
                         .assignment = assignment_of(plan.options.algorithm),
                         .least_k = plan.least_k,
                         .spares_starved = true,
                         .random = &random};
  iterate(rows, plan.objective, fit, options);
  options.max_steps = 1;
  options.assignment = Assignment::soft;
  if (iterate(rows, plan.objective, fit, options) == Status::stopped)
    e_step(rows, plan.objective, fit);
}

/// One component for each labelled class, or one for all the rows but far outliers.
Fit undivided(const Plan& plan, const RowSet& rows, CovarianceModel model) {
  const Index k = std::max<Index>(1, plan.n_classes);
  Fit fit;
  fit.mixture = plan.blank(model, k);
  if (plan.n_classes > 0) {
    fit.statistics = starting_statistics(plan, rows, fit.mixture, k);
  } else {
    const double n = rows.weight();
    const Matrix scatter = n * plan.profile().scale.cwiseAbs2();
    fit.statistics.components = {
        {n, 0, plan.profile().centre, Covariance(scatter).in_form(form_of(model))}};
    fit.statistics.background_mass = kStartingNoiseWeight * n;
  }
  iterate(rows, plan.objective, fit, {.max_steps = 1});
  return fit;
}

}  // namespace

Fit descend(const Refiner& refiner, Fit seeded, Random& random) {
  const Plan& plan = refiner.plan();
  const RowSet& rows = refiner.rows();
  const SearchOptions::Paths& options = plan.search.paths;
  Fit fit = std::move(seeded);
  Fit best;
  burn_in(plan, rows, fit, plan.starts_flat() ? options.flat_burn_in : options.burn_in, random);
  for (;;) {
    refiner.run_em(fit, options.steps_between_merges);
    if (fit.k() <= plan.most_k && (best.k() == 0 || fit.beats(best))) best = fit;
    const double penalty = refiner.penalty(fit);
    const std::vector<Merge> merges = propose_merges(plan, fit);
    if (fit.k() <= plan.least_k || merges.empty()) break;
    const bool is_past_best = best.is_admissible && fit.k() < best.k() - 1 &&
                              fit.score > best.score + (options.penalties_past_best * penalty);
    if (best.k() > 0 && (is_past_best || rows.runtime().stopped())) break;

    const Index spare = fit.k() - plan.least_k;
    // Merges that pay go together. So do others while there are far too many components.
    const double most_loss = std::max(
        penalty, fit.k() > plan.most_k + plan.search.seeds.n_spare ? 2 * merges[0].loss : 0);
    std::vector<Merge> chosen =
        disjoint_merges(merges, std::min(spare, fit.k() / options.merge_divisor), most_loss);
    if (chosen.empty()) chosen = {merges[0]};
    fit = after_moves(
        plan, rows, fit, {}, chosen,
        {.assignment = assignment_of(plan.options.algorithm), .draw_key = random.key()});
    burn_in(plan, rows, fit, 1, random);
  }
  refiner.run_em(best);
  return best;
}

Fit divide(const Refiner& refiner, CovarianceModel model, Index most_k, Random& random) {
  const Plan& plan = refiner.plan();
  const RowSet& rows = refiner.rows();
  const SearchOptions::Paths& options = plan.search.paths;
  Fit fit = undivided(plan, rows, model);
  refiner.run_em(fit);
  Fit best;
  for (int misses = 0;;) {
    if (fit.k() >= plan.least_k) {
      const bool is_better = best.k() == 0 || fit.beats(best);
      if (is_better) best = fit;
      misses = is_better ? 0 : misses + 1;
    }
    if (misses == options.most_misses || fit.k() >= most_k || rows.runtime().stopped()) break;
    const std::vector<Split> splits = refiner.splits_of(fit, random);
    if (splits.empty()) break;
    const double least_gain =
        std::max(refiner.penalty(fit), plan.is_k_given ? 0.5 * splits[0].gain : 0);
    const Index n_good =
        std::ranges::count_if(splits, [&](const Split& split) { return split.gain > least_gain; });
    const Index k = fit.k();
    fit = after_moves(plan, rows, fit,
                      std::span(splits).first(std::clamp<Index>(n_good, 1, most_k - k)), {});
    record(rows, fit);
    iterate(rows, plan.objective, fit,
            {.max_steps = options.steps_between_splits,
             .tolerance = options.split_tolerance * rows.weight(),
             .accelerate_after = 0,
             .least_k = plan.least_k});
    refiner.log().add(plan, rows, fit);
    if (fit.k() <= k) break;
  }
  if (best.k() > 0) refiner.run_em(best);
  return best;
}

}  // namespace mixscout
