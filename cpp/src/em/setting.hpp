// All that stays fixed during one fit: checked options, the data's profile, and the rules that
// follow.
#pragma once

#include "data/prepared.hpp"
#include "mixscout/classifier.hpp"
#include "model/family.hpp"

namespace mixscout {

/// What clustering and classification ask of a fit.
struct Purpose {
  /// If given, the data's labels bind rows to their classes.
  std::optional<Proportions> proportions = std::nullopt;
  /// The groups wanted beside the labelled classes, each of which needs a component.
  Index least_groups = 0;
};

/// Models inside a fit see the informative columns only.
struct Setting {
  Setting(const Data& data, MixtureOptions given, Runtime& runtime, const Purpose& purpose = {});

  /// Whether the options name a start, which is then followed with no search.
  [[nodiscard]] bool follows_start() const;

  /// The least mass of a component, when the rows weigh `n_rows`.
  [[nodiscard]] double min_size(CovarianceModel model, double n_rows) const;
  /// With less mass than this, a component's own parameters cannot be estimated.
  [[nodiscard]] double collapse_size(CovarianceModel model) const;

  /// A mixture with no components yet.
  [[nodiscard]] Mixture blank(CovarianceModel model) const;

  [[nodiscard]] const Profile& profile() const { return prepared.profile; }
  [[nodiscard]] const FamilyRules& rules() const { return rules_of(options.family); }

  MixtureOptions options;
  Prepared prepared;
  std::vector<CovarianceModel> models;  ///< One, of no meaning, for the other families.
  Regulariser regulariser;
  Index least_k = 1, most_k = 1;
  Index n_classes = 0;  ///< Of the labels that bind.
  bool proportions_from_unlabelled = false;
  bool sets_aside = false;  ///< Whether far rows are left out of the estimates.
};

/// Throws std::invalid_argument, naming the option, unless all are valid for so many columns.
void check_options(const MixtureOptions& options, Index n_columns);

Regulariser regulariser_for(const MixtureOptions& options, const Profile& profile);

}  // namespace mixscout
