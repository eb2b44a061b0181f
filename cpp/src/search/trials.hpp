// The record of the models that a search tried.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <tuple>

#include "search/plan.hpp"

namespace mixscout {

/// Keeps the best fit of each model and k on each set of rows. Any thread may write to it.
class TrialLog {
 public:
  /// Fits that the plan does not allow are ignored.
  void add(const Plan& plan, const RowSet& rows, const Fit& fit);

  /// The chosen model first. Each other model and k stands once, from the most rows that it saw.
  [[nodiscard]] std::vector<Trial> trials(const RowSet& rows, const Fit& chosen) const;

  /// The best few fits to these rows that differ from the chosen one in k or model, best first.
  [[nodiscard]] std::vector<Fit> runners_up(const RowSet& rows, const Mixture& chosen) const;

 private:
  using Key = std::tuple<double, Index, std::string>;  ///< The rows' weight, k and the model.

  std::mutex mutex_;
  std::map<Key, Trial> best_;
  std::map<Key, Fit> leaders_;  ///< The best few on the most rows.
};

}  // namespace mixscout
