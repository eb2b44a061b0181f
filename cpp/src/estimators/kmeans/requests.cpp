#include "estimators/kmeans/requests.hpp"

#include <cmath>

#include "base/covariance.hpp"

namespace mixscout::kmeans {
namespace {

/// A cluster's typical deviation, after its factor.
double unit_of(const Objective& objective, const Clusters& clusters) {
  const double share = clusters.mean_cost() / static_cast<double>(clusters.centres.cols());
  return objective.uses_medians() ? share : std::sqrt(share);
}

/// By how much, in units of the deviation, a factor magnifies relative errors in values this large.
double magnification(const Matrix& factor, const Vector& sizes, double unit) {
  return Factor(factor).worst_error(sizes) / unit;
}

/// How far the centres lie from their middle, in each column.
Vector reach_of(const Matrix& centres) {
  const Vector middle = centres.colwise().mean();
  return (centres.rowwise() - middle.transpose()).cwiseAbs().colwise().maxCoeff();
}

PassSpec blank_request(const Clusters& clusters) {
  PassSpec request;
  request.assignment = Assignment::nearest;
  request.order = MomentOrder::none;
  request.allow_missing = false;
  request.density.centres = clusters.centres;
  request.density.offsets = Vector::Zero(clusters.k());
  return request;
}

double rounding_cost(const Objective& objective, const Matrix& factor) {
  if (objective.uses_medians()) return factor.col(0).dot(objective.rounding);
  return Factor(factor).mean_square(objective.rounding);
}

}  // namespace

bool suits_float32(const Objective& objective, const Clusters& clusters) {
  const double unit = unit_of(objective, clusters);
  if (unit == 0) return false;
  const Vector reach = reach_of(clusters.centres) +
                       (0.03 * clusters.centres.cwiseAbs().colwise().maxCoeff().transpose());
  return std::ranges::all_of(clusters.factors, [&](const Matrix& factor) {
    const Vector deviations = unit * Factor(factor).inverse().rowwise().norm();
    const Vector sizes = deviations + reach;
    return magnification(factor, sizes, unit) < 200 && deviations.minCoeff() > 1e-6 &&
           sizes.maxCoeff() < 1e7;
  });
}

PassSpec distance_request(const Objective& objective, const Clusters& clusters) {
  const Index k = clusters.k();
  const Index d = clusters.centres.cols();
  PassSpec request = blank_request(clusters);
  Density& density = request.density;
  if (Factor(clusters.factors[0]).is_diagonal()) {
    density.form = objective.uses_medians() ? DensityForm::cityblock : DensityForm::diagonal;
    density.factors.resize(k, d);
    for (Index j = 0; j < k; ++j) density.factors.row(j) = clusters.factor(j).col(0);
  } else if (clusters.factors.size() > 1) {
    density.form = DensityForm::full;
    density.factors.resize(k * d, d);
    for (Index j = 0; j < k; ++j) density.factors.middleRows(j * d, d) = clusters.factors[j];
  } else {
    density.form = DensityForm::shared;
    density.factors = clusters.factors[0];
    density.scales = Vector::Ones(k);
    density.origin = clusters.centres.colwise().mean();
  }
  return request;
}

PassSpec cost_request(const Objective& objective, const Clusters& clusters,
                      std::optional<double> outlier_cost) {
  PassSpec request = distance_request(objective, clusters);
  Density& density = request.density;
  for (Index j = 0; j < clusters.k(); ++j) {
    density.offsets[j] =
        j < std::ssize(clusters.factors)
            ? rounding_cost(objective, clusters.factors[j]) / cost_per_score(objective)
            : density.offsets[0];
  }
  if (outlier_cost) {
    density.background = Background::outliers;
    density.background_log_density = *outlier_cost / cost_per_score(objective);
  }
  return request;
}

std::optional<PassSpec> linear_request(const Objective& objective, const Clusters& clusters) {
  if (objective.uses_medians() || objective.per_cluster || clusters.inertia == 0) return {};
  const Matrix& factor = clusters.factors[0];
  // Scores, and a scatter found by subtraction, lose the square of this: at most 6 digits.
  if (magnification(factor, reach_of(clusters.centres), unit_of(objective, clusters)) > 1e3)
    return {};
  PassSpec request = blank_request(clusters);
  Density& density = request.density;
  density.form = DensityForm::linear;
  density.origin = clusters.centres.colwise().mean();
  const Matrix z = Factor(factor).apply(clusters.centres.rowwise() - density.origin.transpose());
  density.offsets = -0.5 * z.rowwise().squaredNorm();
  density.factors = Factor(factor).is_diagonal() ? Factor(factor).apply(z) : Matrix(z * factor);
  if (magnification(factor, density.origin.cwiseAbs(), unit_of(objective, clusters)) < 100) {
    // So near to zero, the rows need no centring.
    density.offsets -= density.factors * density.origin;
    density.origin = {};
  }
  return request;
}

}  // namespace mixscout::kmeans
