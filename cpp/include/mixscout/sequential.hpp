// Sequential classification of normal classes with one covariance, whose number is unknown.
#pragma once

#include <memory>
#include <vector>

#include "mixscout/classifier.hpp"

namespace mixscout {

/// The law of a row's distance from its class: the limit for many rows, or the exact one.
enum class Distribution : std::uint8_t { chi2, f };

/// A row joins its nearest class if its tail probability is at least `upper`, founds a class if it
/// is at most `lower`, and otherwise waits for a later pass. The two move together by their steps.
struct SequentialOptions {
  Distribution distribution = Distribution::chi2;
  double upper = 0.5;
  double lower = 0.001;
  double upper_step = 0.098;
  double lower_step = 0.0018;
  Index max_new_classes = 20;
  /// A class is founded only on the evidence that fit_classifier asks for, EM finishes the passes'
  /// estimates, and the order of the rows does not matter.
  /// False gives the book's five steps and nothing else, which find far too many classes.
  bool consolidate = true;
  std::uint64_t seed = 0;
};

struct SequentialPass {
  double upper = 0;
  double lower = 0;
  Index accepted = 0;
  Index founded = 0;
  Index deferred = 0;  ///< Left for the next pass.
};

/// The estimates that a row's tail probability is measured by.
struct NormalClasses {
  Distribution distribution = Distribution::chi2;
  Matrix means;
  Vector sizes;
  Matrix covariance;
  double degrees_of_freedom = 0;
  std::vector<Index> informative_columns;  ///< As Mixture::informative_columns.
};

struct SequentialSummary {
  /// Predictor(mixture, grouping) classifies rows. Without consolidation this is the book's last
  /// step, and new classes are numbered as they were founded.
  Mixture mixture;
  Grouping grouping;
  Index n_known_classes = 0;
  Index n_new_classes = 0;
  std::vector<NewClass> new_classes;  ///< With consolidation only.
  Termination termination = Termination::converged;
  NormalClasses classes;
  std::vector<SequentialPass> history;

  // Without consolidation only.
  Labels decisions;  ///< Each row's class after the passes; kNoLabel if they gave it none.
  /// The inverse of the pooled scatter of the informative columns, as Bartlett's updates left it.
  Matrix inverse_scatter;
};

/// Reads Samples::labels, in which each of the classes 0 to l - 1 must occur, and takes no weights.
/// The passes skip unlabelled rows with missing values, which only the last step classifies.
MIXSCOUT_EXPORT SequentialSummary fit_sequential(const Samples& samples,
                                                 const SequentialOptions& options = {},
                                                 const Control& control = {});

/// The chance that a row of its nearest class would lie at least as far out as each row does.
/// It never changes, and may be shared between threads.
class MIXSCOUT_EXPORT TailProbability {
 public:
  explicit TailProbability(const NormalClasses& classes);

  /// Refuses missing values.
  [[nodiscard]] Vector operator()(const Samples& samples, const Control& control = {}) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace mixscout
