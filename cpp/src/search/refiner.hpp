// Local search: tries moves and other covariance models, and keeps what lowers the score.
#pragma once

#include "em/iterate.hpp"
#include "search/moves.hpp"
#include "search/trials.hpp"

namespace mixscout {

class Refiner {
 public:
  /// Rows that are no table allow births only. The arguments must outlive the refiner.
  Refiner(const Plan& plan, const RowSet& rows, TrialLog& log);

  /// Runs EM until the fit is close enough to compare, or cannot get below `target`, and logs it.
  void run_em(Fit& fit, std::optional<Index> max_steps = {},
              double target = std::numeric_limits<double>::infinity()) const;

  /// The fit after an M step under each allowed model. There is no E step: log-likelihood and score
  /// are estimates that hold if no row changes class.
  [[nodiscard]] std::vector<Fit> previews(const Fit& fit) const;

  /// A preview after run_em().
  [[nodiscard]] Fit converted(Fit preview, double target) const;

  /// Applies moves and changes of model until none helps.
  /// Returns whether a split that would pay is left unused. `has_tried_models` says that
  /// change_model() has just left this fit as it was.
  bool refine(Fit& fit, Random& random, bool has_tried_models = false) const;

  /// Each makes one improvement of its kind if it can, and returns whether it did.
  bool shrink(Fit& fit, Index least_k) const;
  bool change_model(Fit& fit) const;
  /// Makes at once the splits that promise to pay, if there are at least `fewest`.
  bool split_all_that_pay(Fit& fit, const std::vector<Split>& splits, Index fewest = 1) const;

  /// The splits and the birth on offer, best first.
  [[nodiscard]] std::vector<Split> splits_of(const Fit& fit, Random& random) const;
  [[nodiscard]] double penalty(const Fit& fit) const {
    return component_penalty(rows_, plan_.objective, fit.mixture);
  }

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const RowSet& rows() const { return rows_; }
  [[nodiscard]] TrialLog& log() const { return log_; }

 private:
  bool attempt(Fit& fit, std::span<const Split> splits, std::span<const Merge> merges) const;
  bool grow(Fit& fit, const std::vector<Split>& splits) const;
  bool split_and_merge(Fit& fit, const std::vector<Split>& splits) const;
  /// Gives a known weight or covariance to another group, if no seed says where it belongs.
  bool reassign_known(Fit& fit) const;

  const Plan& plan_;
  const SearchOptions::Moves& options_;
  const RowSet& rows_;
  TrialLog& log_;
  double least_fall_;
  Matrix points_;  ///< The embedded rows of a table.
};

}  // namespace mixscout
