// A mixture fitted to partly labelled rows, with the classes that nobody labelled.
#pragma once

#include "mixscout/fit.hpp"
#include "mixscout/predictor.hpp"

namespace mixscout {

/// The rows that the class proportions come from.
enum class Proportions : std::uint8_t {
  automatic,  ///< The unlabelled rows if they are the majority, otherwise all.
  unlabelled,
  all,
};

struct ClassifierOptions {
  /// In a given start, component j belongs to known class j, and any further ones are new.
  MixtureOptions mixture;
  std::optional<Index> n_new_classes;  ///< Empty: the fit chooses it.
  Proportions proportions = Proportions::automatic;
};

struct ClassifierSummary {
  MixtureSummary mixture;
  Index n_known_classes = 0;
  Index n_new_classes = 0;  ///< They are numbered after the known ones, largest first.
  Grouping grouping;        ///< Predictor(mixture.mixture, grouping) classifies rows.
};

/// Reads Samples::labels, in which each of the classes 0 to l - 1 must occur.
MIXSCOUT_EXPORT ClassifierSummary fit_classifier(const Data& data,
                                                 const ClassifierOptions& options = {},
                                                 const Control& control = {});

}  // namespace mixscout
