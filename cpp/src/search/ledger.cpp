#include "search/ledger.hpp"

#include <algorithm>
#include <set>

namespace mixscout {
namespace {

Trial trial_of(const Problem& problem, const Fit& fit) {
  return {fit.k(),
          fit.mixture.model,
          fit.mixture.n_parameters(),
          fit.statistics.log_likelihood,
          fit.score,
          0,
          problem.n_rows()};
}

}  // namespace

void Ledger::note(const Problem& problem, const Fit& fit) {
  const Setting& setting = problem.setting();
  if (!fit.is_sound || fit.k() < setting.least_k || fit.k() > setting.most_k ||
      std::ranges::count(setting.models, fit.mixture.model) == 0) {
    return;
  }
  const Trial trial = trial_of(problem, fit);
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] =
      best_.try_emplace({trial.n_rows, fit.k(), trial.model.code()}, trial);
  if (!is_new && trial.criterion < entry->second.criterion) entry->second = trial;
}

std::vector<Trial> Ledger::trials(const Problem& problem, const Fit& chosen) const {
  std::vector<Trial> trials{trial_of(problem, chosen)};
  std::map<double, double> least{{problem.n_rows(), chosen.score}};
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
