#include "em/e_step.hpp"

#include "em/m_step.hpp"

namespace mixscout {
namespace {

/// A stored rule is for the informative columns, and the others add their own density to every row.
double log_density_of_redundant_columns(const Mixture& mixture, const Density& density) {
  const Mixture part = restricted(mixture, mixture.informative_columns);
  return (log_peaks(mixture, density) - log_peaks(part, density_of(part))).minCoeff();
}

Density density_under(const Objective& objective, const Mixture& mixture) {
  Density density =
      density_of(mixture, objective.prior.automatic ? objective.prior.floor : Vector());
  if (objective.outlier_log_widths.size() > 0) {
    OutlierRule rule = outlier_rule(objective, mixture, density);
    density.background = Background::outliers;
    density.background_log_density = rule.log_density;
    density.log_widths = std::move(rule.log_widths);
  } else if (density.background == Background::outliers && !mixture.informative_columns.empty()) {
    density.background_log_density += log_density_of_redundant_columns(mixture, density);
  }
  return density;
}

Statistics run(const RowSet& rows, const Objective& objective, const Mixture& mixture,
               Density density, const EStep& step) {
  PassSpec request;
  request.density = std::move(density);
  request.assignment = step.assignment;
  request.order = step.order.value_or(moment_order(mixture));
  request.draw_key = step.draw_key;
  request.negligible = objective.negligible;
  request.n_least_likely = step.n_least_likely;
  Statistics statistics = rows.pass(request, step.outputs);
  if (step.redraws_undersized) request.removed = undersized(rows, objective, mixture, statistics);
  if (!request.removed.empty()) statistics = rows.pass(request, step.outputs);
  return statistics;
}

}  // namespace

Statistics e_step(const RowSet& rows, const Objective& objective, const Mixture& mixture,
                  const EStep& step) {
  Density density = density_under(objective, mixture);
  // Tables hold doubles.
  if (rows.table() == nullptr) density.allows_float32 = allows_float32(mixture, density);
  return run(rows, objective, mixture, std::move(density), step);
}

void e_step(const RowSet& rows, const Objective& objective, Fit& fit, const EStep& step) {
  fit.statistics = e_step(rows, objective, fit.mixture, step);
  if (objective.proportions_from_unlabelled)
    fit.statistics.log_likelihood -= label_log_likelihood(fit.statistics, fit.mixture);
  evaluate(rows, objective, fit);
}

Matrix responsibilities(const RowSet& rows, const Objective& objective, const Mixture& mixture) {
  Matrix shares(rows.table()->rows(), mixture.n_components() + (mixture.noise ? 1 : 0));
  e_step(rows, objective, mixture,
         {.order = MomentOrder::none, .outputs = {.probabilities = shares.data()}});
  return shares;
}

Statistics starting_e_step(const RowSet& rows, const Objective& objective, const Mixture& blank,
                           Matrix pivots, const EStep& step) {
  Statistics statistics =
      run(rows, objective, blank, starting_density(blank, std::move(pivots)), step);
  if (blank.noise) statistics.background_mass = kStartingNoiseWeight * rows.weight();
  return statistics;
}

}  // namespace mixscout
