#include "estimators/mixture/selection.hpp"

#include <algorithm>

#include "base/large_array.hpp"
#include "em/iterate.hpp"

namespace mixscout {
namespace {

/// What Predictor::score gives for the model that the user gets.
Trial plain_trial(const Plan& plan, const Data& data, const Mixture& informative, Runtime& runtime,
                  Assignments* assignments = nullptr) {
  Mixture mixture = plan.profile().map.restore(informative);
  mixture.classes = {};
  const double weight = plan.prepared->survey.weight;
  const RowSet rows(data, weight, plan.profile().has_missing, runtime);
  Statistics statistics;
  const bool assigns = assignments != nullptr && !plan.profile().map.drops_some();
  if (assigns) {
    const Index n = data.samples.rows;
    *assignments = {large_array<Labels>(n, 1), large_array<Mask>(n, 1)};
    statistics = e_step(rows, {}, with_outlier_rule(plan.objective, mixture),
                        {.order = MomentOrder::none,
                         .outputs = {.labels = assignments->labels.data(),
                                     .outliers = assignments->outliers.data()}});
  }
  // A row that was set aside did not count with its own density.
  if (!assigns || statistics.background_mass > 0)
    statistics = e_step(rows, {}, mixture, {.order = MomentOrder::none});
  const Index n_parameters = mixture.n_parameters();
  return {.n_components = mixture.n_components(),
          .model = mixture.model,
          .n_parameters = n_parameters,
          .log_likelihood = statistics.log_likelihood,
          .criterion = criterion_value(plan.objective.criterion, statistics.log_likelihood,
                                       statistics.uncertainty, n_parameters, weight),
          .n_rows = weight};
}

}  // namespace

std::vector<Trial> selection_of(const Plan& plan, const Data& data, const RowSet& rows,
                                const TrialLog& log, const Mixture& chosen,
                                const std::function<void(Fit&)>& finish, Assignments* assignments) {
  const SearchOptions::FinalRun& options = plan.search.final_run;
  if (options.n_runners_up == 0) return {};
  Runtime& runtime = rows.runtime();
  std::vector<Trial> trials{plain_trial(plan, data, chosen, runtime, assignments)};
  // A start has run each of its models to the end. A search has them on a table, if that is all.
  const bool is_searched = plan.route == Route::search;
  const auto budget =
      static_cast<std::int64_t>(static_cast<double>(rows.work()) * (1 + options.runners_up_work));
  for (Fit& fit : log.runners_up(rows, chosen)) {
    if (is_searched) {
      if (rows.table() == nullptr || runtime.stopped() ||
          (trials.size() > 1 && rows.work() > budget))
        break;
      const Index k = fit.k();
      const Status status = iterate(rows, plan.objective, fit,
                                    {.max_steps = options.runner_up_steps,
                                     .tolerance = options.runner_up_tolerance,
                                     .accelerate_after = 0,
                                     .least_k = plan.least_k,
                                     .stage = std::nullopt});
      if (status != Status::converged || fit.k() != k) continue;
    }
    finish(fit);
    trials.push_back(plain_trial(plan, data, fit.mixture, runtime));
  }
  const double least = std::ranges::min(trials, {}, &Trial::criterion).criterion;
  for (Trial& trial : trials) trial.delta = trial.criterion - least;
  std::ranges::stable_sort(trials.begin() + 1, trials.end(), {}, &Trial::delta);
  return trials;
}

}  // namespace mixscout
