// Joins components into groups, the closest two first.
#pragma once

#include "grouping/closeness.hpp"
#include "mixscout/predictor.hpp"

namespace mixscout {

/// Components of one labelled class start as one group, and two such groups never join.
class Hierarchy {
 public:
  /// Background components are left out, as long as `least_groups` remain.
  Hierarchy(const Closeness& closeness, const Mixture& mixture, Index least_groups,
            Runtime& runtime);

  [[nodiscard]] Index most_groups() const { return std::ssize(leaves_); }
  [[nodiscard]] Index fewest_groups() const { return most_groups() - std::ssize(joins_); }
  /// The number left when no two groups are close enough to be one.
  [[nodiscard]] Index natural_groups() const;

  /// Labelled classes in their order, then the others by their first component.
  [[nodiscard]] std::vector<Components> groups(Index count) const;
  /// Of the closest two groups that may join when there are `count`; 0 if none may.
  [[nodiscard]] double closeness_at(Index count) const;

 private:
  struct Join {
    Index kept, absorbed;
    double closeness;
  };

  std::vector<Components> leaves_;
  std::vector<Join> joins_;
};

/// Those of the k components that are in no group are strays, and go with the closest one.
Grouping grouping_of(const Closeness& closeness, const std::vector<Components>& groups, Index k);

}  // namespace mixscout
