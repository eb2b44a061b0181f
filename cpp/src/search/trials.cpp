#include "search/trials.hpp"

#include <algorithm>
#include <set>

namespace mixscout {
namespace {

Trial trial_of(const RowSet& rows, const Fit& fit) {
  return {fit.k(),
          fit.mixture.model,
          fit.mixture.n_parameters(),
          fit.statistics.log_likelihood,
          fit.score,
          0,
          rows.weight()};
}

}  // namespace

void TrialLog::add(const Plan& plan, const RowSet& rows, const Fit& fit) {
  if (!fit.is_admissible || fit.k() < plan.least_k || fit.k() > plan.most_k ||
      std::ranges::count(plan.models, fit.mixture.model) == 0) {
    return;
  }
  const Trial trial = trial_of(rows, fit);
  const std::scoped_lock lock(mutex_);
  const Key key{trial.n_rows, fit.k(), trial.model.code()};
  const auto [entry, is_new] = best_.try_emplace(key, trial);
  if (!is_new && trial.criterion >= entry->second.criterion) return;
  entry->second = trial;
  leaders_[key] = {fit.mixture, fit.statistics, fit.score, true, {}};
  if (std::ssize(leaders_) <= plan.search.final_run.n_runners_up + 1) return;
  leaders_.erase(std::ranges::max_element(leaders_, {}, [](const auto& leader) {
    return std::pair(-std::get<0>(leader.first), leader.second.score);
  }));
}

std::vector<Fit> TrialLog::runners_up(const RowSet& rows, const Mixture& chosen) const {
  std::vector<Fit> fits;
  for (const auto& [key, fit] : leaders_) {
    const bool is_chosen = fit.k() == chosen.n_components() && fit.mixture.model == chosen.model;
    if (std::get<0>(key) == rows.weight() && !is_chosen) fits.push_back(fit);
  }
  std::ranges::stable_sort(fits, {}, &Fit::score);
  return fits;
}

std::vector<Trial> TrialLog::trials(const RowSet& rows, const Fit& chosen) const {
  std::vector<Trial> trials{trial_of(rows, chosen)};
  std::map<double, double> least{{rows.weight(), chosen.score}};
  for (const auto& [key, trial] : best_) {
    double& known = least.try_emplace(trial.n_rows, trial.criterion).first->second;
    known = std::min(known, trial.criterion);
  }
  std::set<std::pair<Index, std::string>> listed{{chosen.k(), chosen.mixture.model.code()}};
  for (auto entry = best_.rbegin(); entry != best_.rend(); ++entry) {
    Trial trial = entry->second;
    trial.delta = trial.criterion - least[trial.n_rows];
    if (listed.emplace(trial.n_components, trial.model.code()).second) trials.push_back(trial);
  }
  std::stable_sort(trials.begin() + 1, trials.end(),
                   [](const Trial& a, const Trial& b) { return a.delta < b.delta; });
  return trials;
}

}  // namespace mixscout
