// Applying a fitted mixture to rows.
#pragma once

#include <memory>

#include "mixscout/control.hpp"
#include "mixscout/mixture.hpp"
#include "mixscout/samples.hpp"

namespace mixscout {

/// How components make up clusters or classes.
struct Grouping {
  Labels groups;  ///< The group of each component, from 0. Empty: each is its own.
  /// Components too small to be a group. Their rows are outliers, and get their nearest group.
  /// Empty: there are none.
  Mask strays;
};

struct Assignments {
  Labels labels;
  Mask outliers;
};

/// Sums over weighted rows. Those of two chunks add up.
struct Score {
  double log_likelihood = 0;
  double uncertainty = 0;  ///< As Statistics::uncertainty.
  double weight = 0;
};

/// A mixture with its factorisations done, so that even one row is quick. It never changes, and
/// may be shared between threads. Every call checks the values that it reads and accepts NaN.
class MIXSCOUT_EXPORT Predictor {
 public:
  explicit Predictor(const Mixture& mixture, const Grouping& grouping = {});

  /// The most probable group of each row; kNoLabel for noise. A labelled row keeps its label.
  [[nodiscard]] Labels predict(const Samples& samples, const Control& control = {}) const;
  /// As predict, with the rows that a fit sets aside.
  [[nodiscard]] Assignments assign(const Samples& samples, const Control& control = {}) const;
  /// One column per group, and a last one for the noise if there is any.
  [[nodiscard]] Matrix predict_proba(const Samples& samples, const Control& control = {}) const;
  /// The log density of each row.
  [[nodiscard]] Vector score_samples(const Samples& samples, const Control& control = {}) const;
  [[nodiscard]] Score score(const Samples& samples, const Control& control = {}) const;
  /// The rows, with each missing value replaced by its conditional mean.
  [[nodiscard]] Matrix impute(const Samples& samples, const Control& control = {}) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace mixscout
