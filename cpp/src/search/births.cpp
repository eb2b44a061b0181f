#include <algorithm>

#include "data/evidence.hpp"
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
  Mixture larger = with_newborn(others);
  std::optional<Split> best;
  for (Index rank = 0; rank < table.rows(); rank = (options.rank_factor * (rank + 1)) - 1) {
    const Vector seed = table.values.row(rank);
    Moments newborn{least, 0, seed.array().isNaN().select(plan.profile().centre, seed), {}};
    double gain = 0;
    for (int step = 0; step < options.steps && newborn.mass > 0.5; ++step) {
      larger.weights[k] = newborn.mass / rows.weight();
      place_component(larger, k, newborn, objective.prior.floor);
      const Statistics statistics = e_step(worst, objective, larger, {.order = MomentOrder::means});
      // The others give up the newborn's share of the weight.
      gain = statistics.log_likelihood - before - newborn.mass;
      newborn = statistics.components[k];
    }
    if (newborn.mass < least - 0.5 || (best && gain <= best->gain)) continue;
    newborn.scatter = implied_moments(larger, k, newborn.mass, moment_order(larger)).scatter;
    best = Split{Split::kNoParent, {}, std::move(newborn), gain};
  }
  return best;
}

}  // namespace mixscout
