// Local search: tries moves and other covariance models, and keeps what lowers the criterion.
#pragma once

#include "em/iterate.hpp"
#include "search/ledger.hpp"
#include "search/moves.hpp"

namespace mixscout {

class Refiner {
 public:
  /// With no table, a problem allows births only.
  Refiner(const Problem& problem, Ledger& ledger);

  /// Runs EM until the fit is close enough to compare, or cannot get below `bar`.
  void settle(Fit& fit, Index max_steps = kSettlingSteps,
              double bar = std::numeric_limits<double>::infinity()) const;

  /// The fit after an M step under each allowed model. There is no E step: log-likelihood and score
  /// are estimates that hold if no row changes class.
  [[nodiscard]] std::vector<Fit> previews(const Fit& fit) const;

  /// A preview, settled.
  [[nodiscard]] Fit converted(Fit preview, double bar) const;

  /// Applies moves and changes of model until none helps.
  /// Returns whether a split that would pay is left unused.
  bool refine(Fit& fit, Random& random) const;

  /// Each makes one improvement of its kind if it can, and returns whether it did.
  bool shrink(Fit& fit, Index least_k) const;
  bool change_model(Fit& fit) const;

  [[nodiscard]] std::vector<Split> splits_of(const Fit& fit, Random& random) const;
  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] Ledger& ledger() const { return ledger_; }

  static constexpr Index kSettlingSteps = 30;

 private:
  bool attempt(Fit& fit, std::span<const Split> splits, std::span<const Merge> merges) const;

  bool grow(Fit& fit, const std::vector<Split>& splits) const;
  bool swap(Fit& fit, const std::vector<Split>& splits) const;

  const Problem& problem_;
  Ledger& ledger_;
  Matrix points_;
};

/// The cheapest merges that share no component and each lose less than `most_loss`.
std::vector<Merge> disjoint_merges(const std::vector<Merge>& merges, Index most, double most_loss);

}  // namespace mixscout
