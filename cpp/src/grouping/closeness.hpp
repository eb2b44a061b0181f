// How close two sets of components are to being one group.
#pragma once

#include <vector>

#include "base/runtime.hpp"
#include "data/table.hpp"
#include "mixscout/mixture.hpp"
#include "mixscout/statistics.hpp"

namespace mixscout {

using Components = std::vector<Index>;

class Closeness {
 public:
  struct Context {
    double n_rows = 0;  ///< That the mixture was fitted to.
    /// Groups whose centres are fewer deviations apart count as one, whatever else parts them.
    double least_distance = 0;
    double labelled_share = 0;  ///< Of the rows.
  };

  /// The table is a sample of the rows.
  Closeness(const Mixture& mixture, const Table& table, const Context& context, Runtime& runtime);

  /// At least 1 if the two are one group. It is positive and falls with distance however far apart
  /// they are, so it orders all joins.
  [[nodiscard]] double operator()(const Components& a, const Components& b) const;

  /// Whether a component is light, and so wide that it covers heavier ones that are far apart. It
  /// then holds the tails of several groups, and is part of none.
  [[nodiscard]] bool is_background(Index component) const;

  [[nodiscard]] double rows_of(const Components& group) const;

 private:
  [[nodiscard]] double distance_for_new_class(const Moments& group) const;

  [[nodiscard]] Moments moments_of(const Components& group) const;
  [[nodiscard]] double valley(const Components& a, const Components& b, const Vector& origin,
                              const Vector& direction, double length, double blur) const;

  std::vector<Moments> components_;
  /// The sum over the table's rows of the product of two components' responsibilities.
  Matrix shared_;
  Context context_;
};

}  // namespace mixscout
