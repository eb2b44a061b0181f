// All that stays fixed during one fit. Everything takes a plan as const; to fit under other terms,
// change a copy, which shares the prepared data.
#pragma once

#include <memory>

#include "em/objective.hpp"
#include "search/options.hpp"

namespace mixscout {

enum class Route : std::uint8_t {
  search,  ///< For k, the covariance model and the best optimum.
  follow,  ///< From the start or seeding that the options name.
};

/// Models under a plan see the informative columns only.
struct Plan {
  /// Read for the algorithm, the start and seeding, the seed and the final run's limits. The rest
  /// of it has been turned into the fields below.
  MixtureOptions options;
  std::shared_ptr<const Prepared> prepared;
  Route route = Route::search;
  Objective objective;
  SearchOptions search;
  Mixture family;  ///< A blank: the family, and any noise, equal weights or known values.
  std::vector<CovarianceModel> models;  ///< One, of no meaning, for a family with no covariances.
  Index least_k = 1, most_k = 1;
  bool is_k_given = false;
  /// Whether the columns or the gaps are so many that groups are looked for in a subspace. The
  /// models of such a search may leave their rank open.
  bool is_wide = false;
  /// Where a search seeds the known components. Empty: it also finds which group each of them is.
  Matrix known_seeds;
  Index n_classes = 0;  ///< Of the labels that bind.

  [[nodiscard]] const Profile& profile() const { return prepared->profile; }
  [[nodiscard]] ColumnScales scales() const {
    return {profile().centre, profile().scale, objective.prior.floor};
  }
  /// Whether a full covariance would be too slow, since a row with m gaps costs it m^3.
  [[nodiscard]] bool has_costly_gaps() const { return is_wide && profile().has_missing; }
  /// Whether the seeding gives every component nearly the same rows.
  [[nodiscard]] bool starts_flat() const {
    return options.seeding == Seeding::uniform || options.seeding == Seeding::random;
  }

  /// A mixture with no components yet. The first of the k to come belong to the labelled classes.
  [[nodiscard]] Mixture blank(CovarianceModel model, Index k = 0) const {
    Mixture mixture = family;
    mixture.model = model;
    if (n_classes == 0 || k == 0) return mixture;
    mixture.classes = Labels::Constant(k, kNoLabel);
    for (Index c = 0; c < n_classes; ++c) mixture.classes[c] = c;
    return mixture;
  }
};

}  // namespace mixscout
