// The moves of the search: merges, splits and births. Each is proposed with an estimate of its
// worth, and applied to statistics, so that trying one costs no more than an EM step.
#pragma once

#include <span>

#include "base/random.hpp"
#include "em/e_step.hpp"
#include "search/plan.hpp"

namespace mixscout {

struct Merge {
  Index kept = 0, absorbed = 0;  ///< kept < absorbed.
  double loss = 0;               ///< In log-likelihood.

  [[nodiscard]] bool involves(Index component) const {
    return component == kept || component == absorbed;
  }
};

/// A new component, cut from a parent or born among rows that the mixture explains badly.
struct Split {
  static constexpr Index kNoParent = -1;

  Index parent = kNoParent;
  Moments remainder, added;
  double gain = 0;  ///< In log-likelihood.
};

/// Pairs of neighbours, cheapest first. Two labelled classes, or two known components, are never a
/// pair.
std::vector<Merge> propose_merges(const Plan& plan, const Fit& fit);

/// The first merges that share no component and each lose less than `most_loss`.
std::vector<Merge> disjoint_merges(const std::vector<Merge>& merges, Index most, double most_loss);

/// The best split of each component, best first. The rows are a table, and `points` are its
/// embedded values.
std::vector<Split> propose_splits(const Plan& plan, const RowSet& rows, const Matrix& points,
                                  const Fit& fit, Random& random);

/// The best component that the least likely rows would support. It takes one pass.
std::optional<Split> propose_birth(const Plan& plan, const RowSet& rows, const Fit& fit);

/// The fit after these moves and one M and E step. No component may be in two moves.
Fit after_moves(const Plan& plan, const RowSet& rows, const Fit& fit, std::span<const Split> splits,
                std::span<const Merge> merges, const EStep& step = {});

}  // namespace mixscout
