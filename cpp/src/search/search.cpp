#include "search/search.hpp"

#include "search/doubling.hpp"
#include "search/patches.hpp"
#include "search/paths.hpp"
#include "search/rounds.hpp"

namespace mixscout {
namespace {

/// Carries a fit to more rows and refines it there.
Fit carried_to(const Refiner& refiner, Fit fit) {
  const Plan& plan = refiner.plan();
  const RowSet& rows = refiner.rows();
  e_step(rows, plan.objective, fit);
  record(rows, fit);
  bool has_tried_models = false;
  if (rows.table() != nullptr) {
    refiner.run_em(fit);
    // More rows favour a richer model. Without it, splits would make up for the poorer one.
    has_tried_models = !refiner.change_model(fit);
  }
  Random random(derive(~plan.options.seed, 1));
  refiner.refine(fit, random, has_tried_models);
  if (rows.table() != nullptr) remove_patches(refiner, fit);
  return fit;
}

/// A better fit with far more components, if the refiner's rows hide many groups from this one.
std::optional<Fit> with_many_groups(const Refiner& on_largest, const RowSet& whole,
                                    const Fit& fit) {
  const Plan& plan = on_largest.plan();
  Random random(derive(~plan.options.seed, 2));
  std::optional<Clumps> clumps = find_clumps(plan, on_largest.rows(), fit, random);
  if (!clumps) return {};
  clumps->k = plan.search.seeds.enough_for(clumps->k);
  const Index wanted = plan.search.doubling.rows_each * clumps->k;
  const bool needs_rows = whole.table() == nullptr && wanted > on_largest.rows().table()->rows();
  const Table table = needs_rows ? whole.resample(*plan.prepared, wanted) : Table();
  const RowSet rows =
      needs_rows ? RowSet(table, *plan.prepared, whole.runtime()) : on_largest.rows();
  const Refiner refiner(plan, rows, on_largest.log());
  Fit few = fit;
  e_step(rows, plan.objective, few);
  Fit many = descend(refiner, seeded_in(plan, rows, *clumps, random), random);
  if (!many.beats(few)) return {};
  if (std::ranges::count(plan.models, many.mixture.model) == 0) {
    std::vector<Fit> allowed = refiner.previews(many);
    many = std::move(*std::ranges::min_element(allowed, {}, &Fit::score));
  }
  return carried_to(refiner, std::move(many));
}

/// The model that is expected to win when there are `n_rows`, which is tried on them only if it
/// differs, since each try costs passes over all the data.
Fit under_model_for(double n_rows, const Refiner& refiner, const Fit& fit) {
  const auto expected = [&](const Fit& other) {
    const Index n_parameters = other.mixture.n_parameters();
    // Each parameter gains half a unit on the sample by chance.
    const double log_likelihood =
        (other.statistics.log_likelihood - (0.5 * static_cast<double>(n_parameters))) * n_rows /
        refiner.rows().weight();
    return criterion_value(refiner.plan().objective.criterion, log_likelihood, 0, n_parameters,
                           n_rows);
  };
  Fit best = fit;
  for (Fit& other : refiner.previews(fit)) {
    if (other.is_admissible && predicts_better(other, fit) && expected(other) < expected(best))
      best = std::move(other);
  }
  return best;
}

}  // namespace

Fit search(const Plan& plan, const RowSet& whole, TrialLog& log) {
  const Prepared& prepared = *plan.prepared;
  const RowSet working(prepared.table, prepared, whole.runtime());
  const Refiner on_working(plan, working, log);
  Fit fit = run_rounds(on_working);
  remove_patches(on_working, fit);
  const Refiner on_whole(plan, whole, log);
  if (whole.table() != nullptr) {
    if (std::optional<Fit> many = with_many_groups(on_whole, whole, fit)) return std::move(*many);
    return whole.table() == &prepared.table ? fit : carried_to(on_whole, std::move(fit));
  }

  const RowSet larger(prepared.larger, prepared, whole.runtime());
  const Refiner on_larger(plan, larger, log);
  if (std::optional<Fit> many = with_many_groups(on_larger, whole, fit))
    return carried_to(on_whole, std::move(*many));
  fit = carried_to(on_larger, std::move(fit));
  Fit rival = under_model_for(whole.weight(), on_larger, fit);
  if (rival.mixture.model != fit.mixture.model) {
    for (Fit* each : {&fit, &rival}) {
      e_step(whole, plan.objective, *each);
      iterate(whole, plan.objective, *each, {.max_steps = 1, .stage = std::nullopt});
      log.add(plan, whole, *each);
    }
    if (rival.beats(fit)) fit = std::move(rival);
  }
  return carried_to(on_whole, std::move(fit));
}

}  // namespace mixscout
