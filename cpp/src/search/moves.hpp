// The moves of the search: merges, splits and births. Each is proposed with an estimate of its
// worth, and applied to statistics, so that trying one costs no more than an EM step.
#pragma once

#include <span>

#include "em/problem.hpp"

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

/// Pairs of neighbours, cheapest first. Two labelled classes are never a pair.
std::vector<Merge> propose_merges(const Problem& problem, const Fit& fit);

/// The best split of each component, best first. The problem has a table, and `points` are its
/// stabilised values.
std::vector<Split> propose_splits(const Problem& problem, const Matrix& points, const Fit& fit,
                                  Random& random);

/// The best component that the least likely rows would support. It takes one pass.
std::optional<Split> propose_birth(const Problem& problem, const Fit& fit);

/// The fit after these moves and one M and E step. No component may be in two moves.
Fit after_moves(const Problem& problem, const Fit& fit, std::span<const Split> splits,
                std::span<const Merge> merges, Assignment assignment = Assignment::soft,
                std::uint64_t key = 0);

}  // namespace mixscout
