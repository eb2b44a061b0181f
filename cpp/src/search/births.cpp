#include <algorithm>

#include "base/spread.hpp"
#include "model/mixture_density.hpp"
#include "search/moves.hpp"

namespace mixscout {
namespace {

/// The rows that the fit explains worst, worst first.
Table least_likely_rows(const Problem& problem, const Fit& fit) {
  const Index n =
      problem.table() != nullptr ? problem.table()->rows() : problem.setting().prepared.survey.rows;
  PassRequest request = problem.request(fit.mixture, Assignment::nearest);
  request.order = MomentOrder::none;
  request.n_least_likely = std::clamp<Index>(n / 16, 32, 1024);
  const RowSelection worst = problem.ask(request).least_likely;
  Table table{worst.values, request.weight_scale * worst.weights, {}, false};
  if (problem.table() == nullptr)
    table = informative_part(std::move(table), problem.setting().profile());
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
std::optional<Split> propose_birth(const Problem& problem, const Fit& fit) {
  const Setting& setting = problem.setting();
  const Table worst = least_likely_rows(problem, fit);
  if (worst.rows() == 0) return {};
  const Problem rows(setting, worst, problem.runtime());
  PassRequest request = rows.request(fit.mixture, Assignment::soft);
  request.order = MomentOrder::none;
  const double before = rows.ask(request).log_likelihood;
  const double floor = request.density.background_log_density;

  const Index k = fit.k();
  const double least = setting.min_size(fit.mixture.model, problem.n_rows());
  Mixture larger = with_newborn(fit.mixture);
  std::optional<Split> best;
  // A rare class fills the worst ranks, so seeds are dense there.
  for (Index rank = 0; rank < worst.rows(); rank = (3 * rank) + 2) {
    const Vector seed = worst.values.row(rank);
    Moments newborn{least, 0, seed.array().isNaN().select(setting.profile().centre, seed), {}};
    double gain = 0;
    for (int step = 0; step < 3 && newborn.mass > 0.5; ++step) {
      larger.weights[k] = newborn.mass / problem.n_rows();
      larger.means.row(k) = larger.covariances.empty()
                                ? newborn.mean.cwiseMax(setting.regulariser.floor)
                                : newborn.mean;
      request = rows.request(larger, Assignment::soft);
      request.order = MomentOrder::means;
      request.density.background_log_density = floor;
      const Statistics statistics = rows.ask(request);
      // The others give up the newborn's share of the weight.
      gain = statistics.log_likelihood - before - newborn.mass;
      newborn = statistics.components[k];
    }
    if (newborn.mass < least - 0.5 || (best && gain <= best->gain)) continue;
    if (!larger.covariances.empty()) newborn.scatter = newborn.mass * larger.covariances[k];
    best = Split{Split::kNoParent, {}, std::move(newborn), gain};
  }
  return best;
}

}  // namespace mixscout
