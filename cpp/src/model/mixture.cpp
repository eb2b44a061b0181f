#include "mixscout/mixture.hpp"

#include <algorithm>

#include "base/require.hpp"
#include "base/spread.hpp"
#include "mixscout/limits.hpp"
#include "model/family.hpp"

namespace mixscout {
namespace {

bool is_moderate(const auto& values, double limit) { return (values.array().abs() <= limit).all(); }

void check_covariances(const Mixture& mixture) {
  const Index d = mixture.n_columns();
  (void)CovarianceModel::parse(mixture.model.code());
  require(std::ssize(mixture.covariances) == mixture.n_components(),
          "the mixture needs one covariance for each component");
  const Matrix& first = mixture.covariances[0];
  for (Index j = 0; j < mixture.n_components(); ++j) {
    const Matrix& covariance = mixture.covariances[j];
    require(covariance.rows() == d && covariance.cols() == (mixture.model.is_diagonal() ? 1 : d),
            "covariance ", j, " has the wrong shape for model ", mixture.model.code());
    require(is_moderate(covariance, 1e8 * kMaxMagnitude * kMaxMagnitude) &&
                is_positive_definite(covariance),
            "covariance ", j, " is not finite and positive definite");
    const Vector deviations = diagonal_of(covariance).cwiseSqrt();
    const Matrix slack = is_diagonal(covariance)
                             ? Matrix(1e-6 * covariance)
                             : Matrix(1e-6 * deviations * deviations.transpose());
    const auto is_near = [&](const Matrix& other) {
      return ((covariance - other).array().abs() <= slack.array()).all();
    };
    require(is_diagonal(covariance) || is_near(covariance.transpose()), "covariance ", j,
            " is not symmetric");
    require(!mixture.model.is_proportional() || is_near(covariance(0, 0) / first(0, 0) * first),
            "covariance ", j, " does not fit model ", mixture.model.code());
  }
}

}  // namespace

Index Mixture::n_parameters() const {
  const Index k = n_components();
  const Index d = informative_columns.empty() ? n_columns() : std::ssize(informative_columns);
  // The noise has a weight and a volume.
  return (equal_weights ? 0 : k - 1) + (k * d) + (noise ? 2 : 0) +
         (family == Family::gaussian ? model.n_parameters(k, d) : 0);
}

Matrix Mixture::covariance(Index component) const {
  require(component >= 0 && component < n_components() &&
              (family != Family::gaussian || component < std::ssize(covariances)),
          "there is no component ", component);
  return in_form(rules_of(family).covariance(*this, component), false);
}

Matrix Mixture::precision_cholesky(Index component) const {
  return inverse_factor(cholesky(covariance(component))).transpose();
}

void Mixture::validate() const {
  const Index k = n_components();
  const Index d = n_columns();
  require(k > 0 && d > 0, "the mixture has no components or no columns");
  check_limits(k, d);
  require(family <= Family::exponential, "the mixture's family is unknown");
  require(is_moderate(means, 1e4 * kMaxMagnitude), "the mixture's means are not finite");
  const double noise_weight = noise ? noise->weight : 0;
  require(weights.size() == k && (weights.array() >= 0).all() && weights.sum() > 0 &&
              noise_weight >= 0 && std::abs(weights.sum() + noise_weight - 1) < 1e-6,
          "the mixture needs one weight for each component, and they must sum to 1");
  if (family == Family::gaussian) {
    check_covariances(*this);
  } else {
    require((means.array() > 1e-140).all() && covariances.empty() &&
                (family != Family::poisson || is_moderate(means, 2 * kMaxCount)),
            "the mixture's rates must be positive and finite");
  }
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
  require(classes.size() == 0 || (classes.size() == k && classes.minCoeff() >= kNoLabel &&
                                  classes.maxCoeff() < kMaxComponents),
          "the mixture needs one valid class for each component, or none");
}

}  // namespace mixscout
