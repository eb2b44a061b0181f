#include <algorithm>
#include <cmath>

#include "base/spread.hpp"
#include "em/problem.hpp"
#include "estimators/mixture/fitting.hpp"
#include "model/mixture_density.hpp"

namespace mixscout {
namespace {

/// A column that follows from others keeps this share of its variance for itself, so that every
/// covariance can be inverted.
constexpr double kOwnShare = 1e-6;

Vector own_variances(const Profile& profile, const Matrix& pooled) {
  Vector variances = kOwnShare * profile.slopes.cwiseAbs2() * diagonal_of(pooled);
  for (Index a = 0; a < variances.size(); ++a) {
    if (variances[a] == 0) variances[a] = constant_variance(profile.intercepts[a]);
  }
  for (const Index a : profile.columns) variances[a] = 0;
  return variances;
}

void extend_covariances(const Profile& profile, const Vector& own, Mixture& mixture) {
  const Matrix pooled = pooled_covariance(mixture);
  for (Matrix& covariance : mixture.covariances) {
    if (mixture.model.shape == Constraint::identity) {
      covariance = Matrix::Constant(profile.n_data_columns, 1, covariance(0, 0));
      continue;
    }
    // Multiples of one matrix must stay so.
    const double volume = mixture.model.is_proportional() ? covariance(0, 0) / pooled(0, 0) : 1;
    if (mixture.model.is_diagonal()) {
      covariance = profile.slopes.cwiseAbs2() * covariance;
    } else {
      const Matrix extended = profile.slopes * covariance * profile.slopes.transpose();
      covariance = 0.5 * (extended + extended.transpose());
    }
    add_to_diagonal(covariance, volume * own);
  }
}

/// Makes positive definite what plain maximum likelihood has let collapse.
void mend(Mixture& mixture) {
  if (std::ranges::all_of(mixture.covariances, is_positive_definite)) return;
  for (Matrix& covariance : mixture.covariances) {
    if (!mixture.model.is_proportional() && is_positive_definite(covariance)) continue;
    const Matrix factor = cholesky(covariance);
    covariance =
        is_diagonal(factor) ? Matrix(factor.cwiseAbs2()) : Matrix(factor * factor.transpose());
    add_to_diagonal(covariance, 1e-11 * diagonal_of(covariance));
  }
}

}  // namespace

Mixture on_all_columns(const Setting& setting, Mixture mixture) {
  if (setting.sets_aside) mixture.outlier_rule = outlier_rule(setting, density_of(mixture));
  return on_all_columns(setting.prepared, mixture);
}

Mixture on_all_columns(const Prepared& prepared, const Mixture& mixture) {
  const Profile& profile = prepared.profile;
  Mixture whole = mixture;
  if (profile.d() < profile.n_data_columns) {
    whole.informative_columns = profile.columns;
    const Vector own = own_variances(profile, pooled_covariance(mixture));
    extend_covariances(profile, own, whole);
    whole.means =
        (mixture.means * profile.slopes.transpose()).rowwise() + profile.intercepts.transpose();
    const auto spread_out = [&](const Vector& informative, Vector all) {
      all(profile.columns) = informative;
      return all;
    };
    if (whole.outlier_rule) {
      whole.outlier_rule->log_widths =
          spread_out(whole.outlier_rule->log_widths, Vector::Zero(own.size()));
    }
    if (whole.noise) {
      const Survey& survey = prepared.survey;
      whole.noise->lower = spread_out(mixture.noise->lower, survey.minimum - own.cwiseSqrt());
      whole.noise->upper = spread_out(mixture.noise->upper, survey.maximum + own.cwiseSqrt());
    }
  }
  mend(whole);
  return whole;
}

}  // namespace mixscout
