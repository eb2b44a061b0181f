// What a fit optimises, and when a mixture is admissible.
#pragma once

#include <cmath>
#include <limits>

#include "data/row_set.hpp"
#include "mixscout/fit.hpp"
#include "model/components.hpp"

namespace mixscout {

/// The least mass that a component may have, among rows that weigh n.
struct LeastSize {
  enum class Rule : std::uint8_t {
    none,
    estimable,    ///< Enough to estimate its own parameters: see estimable_mass().
    few_rows,     ///< Also 5 rows, if n allows.
    over_chance,  ///< Also n / 50 between 5 and 8, since more rows make larger clumps by chance.
    book,         ///< (d + 1) n^(1/4).
    stated,       ///< `rows` of the user's data, whichever sample of it is at hand.
  };
  Rule rule = Rule::none;
  double rows = 0;
  Index least_k = 1;  ///< The rows must be able to fill so many components.
};

/// The default is plain maximum likelihood under BIC, but for the prior's floor, which must be set.
struct Objective {
  Criterion criterion = Criterion::bic;
  Prior prior;
  /// The background. If not empty, far rows are set aside: see outlier_rule(). Noise, the other
  /// background, has a weight to estimate and so is part of the mixture.
  Vector outlier_log_widths = {};
  LeastSize least_size = {};
  /// If not empty, the squared scales of the columns, beside which a variance can count as
  /// collapsed. A prior with a floor needs no such test.
  Vector collapse_scales = {};
  /// Labelled rows then say nothing about the proportions of the classes.
  bool proportions_from_unlabelled = false;
  double negligible = 1e-14;  ///< Responsibilities below this add nothing to the moments.

  /// For the rows of one component: no background, no least size, and labels that are only counted.
  [[nodiscard]] Objective local() const;
};

/// A mixture, and what the last E step found.
struct Fit {
  Mixture mixture;
  Statistics statistics;
  double score = std::numeric_limits<double>::infinity();  ///< Lower is better.
  bool is_admissible = false;  ///< No component is too small, or has collapsed.
  std::vector<Iteration> history;

  [[nodiscard]] Index k() const { return mixture.n_components(); }
  /// The margin keeps rounding errors from deciding between two routes to one optimum.
  [[nodiscard]] bool beats(const Fit& other, double margin = 1e-3) const {
    return is_admissible != other.is_admissible ? is_admissible : score < other.score - margin;
  }
};

/// Sets the score and admissibility from the statistics.
void evaluate(const RowSet& rows, const Objective& objective, Fit& fit);

/// The log-likelihood that one more component must gain to lower the score.
double component_penalty(const RowSet& rows, const Objective& objective, const Mixture& mixture);

/// With less mass than this, a component's own parameters cannot be estimated.
double estimable_mass(const Objective& objective, const Mixture& blank);

double least_mass(const RowSet& rows, const Objective& objective, const Mixture& blank);

/// The components below the least size, ascending, leaving at least `least_k`, one of each
/// class, and the known ones.
std::vector<Index> undersized(const RowSet& rows, const Objective& objective,
                              const Mixture& mixture, const Statistics& statistics,
                              Index least_k = 1);

/// Whether a covariance has shrunk to nothing in some direction.
bool has_collapsed(const Objective& objective, const Mixture& mixture);

/// In deviations. A row of a normal component lies about sqrt(d) out.
inline double outlier_radius(Index d) { return std::sqrt(static_cast<double>(d)) + 9; }

/// The density below which a row is an outlier. `density` is the mixture's.
OutlierRule outlier_rule(const Objective& objective, const Mixture& mixture,
                         const Density& density);

/// The mixture with that rule stored in it, if the objective sets rows aside.
Mixture with_outlier_rule(const Objective& objective, Mixture mixture);

/// Drops these components, given in ascending order, from a fit's mixture and statistics.
void remove_components(Fit& fit, const std::vector<Index>& removed);

}  // namespace mixscout
