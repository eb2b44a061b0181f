#include <algorithm>

#include "data/evidence.hpp"
#include "em/iterate.hpp"
#include "search/moves.hpp"

namespace mixscout {
namespace {

/// The rows that the fit explains worst, worst first.
Table least_likely_rows(const Plan& plan, const RowSet& rows, const Fit& fit) {
  const SearchOptions::Births& options = plan.search.births;
  const Prepared& prepared = *plan.prepared;
  const Index n = rows.table() != nullptr ? rows.table()->rows() : prepared.survey.rows;
  const RowSelection worst =
      e_step(rows, plan.objective, fit.mixture,
             {.assignment = Assignment::nearest,
              .order = MomentOrder::none,
              .n_least_likely =
                  std::clamp(n / options.divisor, options.least_rows, options.most_rows)})
          .least_likely;
  Table table{worst.values, worst.weights, {}, false};
  if (rows.table() == nullptr) {
    table = plan.profile().map.drop(std::move(table));
    // A point mass would have shown in the samples.
    table.weights = (table.weights * prepared.weight_scale).cwiseMin(kMostUnits);
  }
  // A labelled row cannot found a class.
  std::vector<Index> unlabelled = first_indices(table.rows());
  if (fit.mixture.classes.size() > 0)
    std::erase_if(unlabelled, [&](Index row) { return worst.labels[row] != kNoLabel; });
  return table.subset(unlabelled);
}

/// The mixture and one more component, with the pooled covariance.
Mixture with_newborn(const Mixture& mixture) {
  std::vector<Index> components = first_indices(mixture.n_components());
  components.push_back(0);
  Mixture larger = with_components(mixture, components);
  if (!larger.covariances.empty()) larger.covariances.back() = pooled_covariance(mixture);
  return larger;
}

}  // namespace

// The other components stay as they are, and only the rows at hand count in the newborn's favour,
// so the gain is a lower bound.
std::optional<Split> propose_birth(const Plan& plan, const RowSet& rows, const Fit& fit) {
  const SearchOptions::Births& options = plan.search.births;
  const Table table = least_likely_rows(plan, rows, fit);
  if (table.rows() == 0) return {};
  const RowSet worst(table, *plan.prepared, rows.runtime());
  // The limit for outliers stays that of the fit, so that the likelihoods can be compared.
  const Objective objective = plan.objective.local();
  const Mixture others = with_outlier_rule(plan.objective, fit.mixture);
  const double before =
      e_step(worst, objective, others, {.order = MomentOrder::none}).log_likelihood;

  const Index k = fit.k();
  const double least = least_mass(rows, plan.objective, fit.mixture);
  const auto move_newborn = [&](Fit& trial) {
    const Moments& newborn = trial.statistics.components[k];
    if (newborn.mass <= 0.5) return false;
    trial.mixture.weights[k] = newborn.mass / rows.weight();
    place_component(trial.mixture, k, newborn, objective.prior.floor);
    return true;
  };
  Fit larger;
  larger.mixture = with_newborn(others);
  larger.statistics.components.resize(k + 1);
  std::optional<Split> best;
  for (Index rank = 0; rank < table.rows(); rank = (options.rank_factor * (rank + 1)) - 1) {
    const Vector seed = table.values.row(rank);
    larger.statistics.components[k] = {
        least, 0, seed.array().isNaN().select(plan.profile().centre, seed), {}};
    const Status status = iterate(worst, objective, larger,
                                  {.max_steps = options.steps,
                                   .stage = std::nullopt,
                                   .partial_m_step = move_newborn,
                                   .order = MomentOrder::means});
    Moments newborn = larger.statistics.components[k];
    // The others give up the newborn's share of the weight.
    const double gain =
        larger.statistics.log_likelihood - before - (larger.mixture.weights[k] * rows.weight());
    if (status != Status::max_steps || newborn.mass < least - 0.5 || (best && gain <= best->gain))
      continue;
    newborn.scatter =
        implied_moments(larger.mixture, k, newborn.mass, moment_order(larger.mixture)).scatter;
    best = Split{Split::kNoParent, {}, std::move(newborn), gain};
  }
  return best;
}

}  // namespace mixscout
