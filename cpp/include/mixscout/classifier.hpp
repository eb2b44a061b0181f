// Classes learned from partly labelled rows, with the classes that nobody labelled.
#pragma once

#include <memory>
#include <vector>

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
  /// Options that state a model (its components, covariances, reg_covar, noise, equal weights or
  /// start) get partial-label EM with that model alone. In a given start, component j belongs to
  /// known class j. Otherwise held-out labels choose between a mixture and a committee.
  MixtureOptions mixture;
  std::optional<Index> n_new_classes;  ///< Empty: the fit chooses it.
  Proportions proportions = Proportions::automatic;
};

/// The evidence that a group of rows is a class that nobody labelled.
struct NewClass {
  double n_rows = 0;
  double n_labels = 0;         ///< The labelled rows in the group.
  double expected_labels = 0;  ///< Their mean number if the group were part of the known classes.
  /// The mean log of its rows' squared distance from the known classes over that of labelled rows.
  double remoteness = 0;
  double valley = 0;    ///< The density between it and the rest, over that of the lower peak.
  double evidence = 0;  ///< The sum of what these say, in units of log-likelihood.
};

/// One model's opinion of a row's class.
struct Voter {
  Mixture mixture;
  /// The probability of each class in each component. Empty: Mixture::classes names the class.
  Matrix shares;
  double weight = 1;
};

/// Takes a row of wide data to a subspace: (row - mean) * axes.
struct Projection {
  Mixture whole;  ///< One component for all the rows. It has the mean, and fills any gaps.
  Matrix axes;
};

/// A row's log odds are the offsets plus a weighted sum of the voters' log odds, with extreme ones
/// damped. With no offsets there is one voter, whose probabilities stand as they are.
struct Committee {
  std::vector<Voter> voters;
  Vector offsets;                                       ///< One for each class.
  std::optional<Projection> projection = std::nullopt;  ///< If given, the voters see its result.
};

/// How far out the members of each class lie. A member's squared Mahalanobis distance from the
/// nearest component of its class, over the scale, is F times the number of columns.
struct ClassTails {
  Mixture components;  ///< Gaussian, each with its class.
  Vector scales;
  Vector degrees_of_freedom;  ///< Of the F law's denominator.
};

/// The mean log loss on held-out labels of the two ways to classify.
struct HeldOutLosses {
  double mixture = 0;
  double committee = 0;
};

struct ClassifierSummary {
  MixtureSummary mixture;  ///< It describes the classes, and marks the outliers.
  Index n_known_classes = 0;
  Index n_new_classes = 0;            ///< They are numbered after the known ones, largest first.
  Grouping grouping;                  ///< The class of each component of the mixture.
  std::vector<NewClass> new_classes;  ///< Empty if the options made them.
  /// With no voters, the mixture and its grouping classify. It and the tails have the mixture's
  /// informative columns only.
  Committee committee;
  std::optional<HeldOutLosses> losses;
  std::optional<ClassTails> tails;  ///< Empty: the mixture's components are taken to be normal.
};

/// Reads Samples::labels, in which each of the classes 0 to l - 1 must occur.
MIXSCOUT_EXPORT ClassifierSummary fit_classifier(const Data& data,
                                                 const ClassifierOptions& options = {},
                                                 const Control& control = {});

/// Applies a fit to rows, as Predictor does for a mixture. It never changes, and may be shared
/// between threads. A labelled row keeps its label.
class MIXSCOUT_EXPORT Classifier {
 public:
  explicit Classifier(const ClassifierSummary& fit);

  [[nodiscard]] Labels predict(const Samples& samples, const Control& control = {}) const;
  [[nodiscard]] Assignments assign(const Samples& samples, const Control& control = {}) const;
  [[nodiscard]] Matrix predict_proba(const Samples& samples, const Control& control = {}) const;
  /// The chance that a member of each row's class lies at least as far out; 0 for noise.
  [[nodiscard]] Vector tail_probability(const Samples& samples, const Control& control = {}) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace mixscout
