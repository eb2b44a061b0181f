#include "mixscout/mixture.hpp"

#include <algorithm>

#include "base/covariance.hpp"
#include "base/require.hpp"
#include "mixscout/limits.hpp"
#include "model/family.hpp"
#include "model/known.hpp"

namespace mixscout {

Index Mixture::n_parameters() const {
  const Index k = n_components();
  const FamilyRules& rules = rules_of(family);
  const Index own =
      informative_columns.empty()
          ? rules.n_parameters(*this, k, n_columns())
          : rules.n_parameters(restricted(without_components(*this), informative_columns), k,
                               std::ssize(informative_columns));
  // The noise has a weight and a volume.
  return own + (equal_weights ? 0 : k - 1) + (noise ? 2 : 0) - n_known_parameters(*this);
}

Matrix Mixture::covariance(Index component) const {
  require(component >= 0 && component < n_components() &&
              (!has_covariances(*this) || component < std::ssize(covariances)) &&
              (probabilities.size() == 0 || component < probabilities.rows()),
          "there is no component ", component);
  return Covariance(rules_of(family).covariance(*this, component)).dense();
}

Matrix Mixture::precision_cholesky(Index component) const {
  return Covariance(covariance(component)).whitener().transpose();
}

void Mixture::validate() const {
  const Index k = n_components();
  const Index d = n_columns();
  require(k > 0 && d > 0, "the mixture has no components or no columns");
  check_limits(k, d);
  require(is_moderate(means, 1e4 * kMaxMagnitude), "the mixture's means are not finite");
  const double noise_weight = noise ? noise->weight : 0;
  require(weights.size() == k && (weights.array() >= 0).all() && weights.sum() > 0 &&
              noise_weight >= 0 && std::abs(weights.sum() + noise_weight - 1) < kWeightTolerance,
          "the mixture needs one weight for each component, and they must sum to 1");
  const FamilyRules& rules = rules_of(family);
  require(rules.has_covariances(*this) || covariances.empty(), "this family has no covariances");
  require((columns.empty() || std::ssize(columns) == d) &&
              (degrees_of_freedom.size() == 0 || degrees_of_freedom.size() == k) &&
              (dispersions.size() == 0 ||
               (dispersions.rows() == k && dispersions.cols() == d && dispersions.allFinite())) &&
              (probabilities.size() == 0 || (probabilities.rows() == k && !columns.empty())) &&
              (columns.empty() || family == Family::categorical || family == Family::mixed),
          "the mixture's columns, degrees of freedom, dispersions or probabilities do not fit its "
          "means");
  require(!noise || (noise->lower.size() == d && noise->upper.size() == d &&
                     (noise->upper - noise->lower).allFinite() &&
                     (noise->upper.array() > noise->lower.array()).all()),
          "the noise needs a finite box");
  require(!outlier_rule ||
              (std::abs(outlier_rule->log_density) < 1e15 && outlier_rule->log_widths.size() == d &&
               is_moderate(outlier_rule->log_widths, 1e4)),
          "the outlier rule needs a finite density and one finite width for each column");
  require(std::ranges::adjacent_find(informative_columns, std::greater_equal{}) ==
                  informative_columns.end() &&
              std::ranges::all_of(informative_columns, [&](Index a) { return a >= 0 && a < d; }),
          "the informative columns must be ascending columns of the mixture");
  require(slopes.size() == 0 ||
              (slopes.rows() == d && slopes.cols() == std::ssize(informative_columns) &&
               slopes.allFinite() && is_elliptical(*this)),
          "the slopes need a finite row for each column, on the informative ones");
  require(classes.size() == 0 || (classes.size() == k && classes.minCoeff() >= kNoLabel &&
                                  classes.maxCoeff() < kMaxComponents),
          "the mixture needs one valid class for each component, or none");
  rules.validate(*this);
  validate_known(*this);
}

}  // namespace mixscout
