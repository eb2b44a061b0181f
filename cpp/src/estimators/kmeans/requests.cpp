#include "estimators/kmeans/requests.hpp"

#include <cmath>

#include "base/spread.hpp"

namespace mixscout::kmeans {
namespace {

/// A cluster's typical deviation, after its factor.
double unit_of(const Objective& objective, const Clusters& clusters) {
  const double share = clusters.mean_cost() / static_cast<double>(clusters.centres.cols());
  return objective.uses_medians() ? share : std::sqrt(share);
}

/// By how much, in units of the deviation, a factor magnifies relative errors in values this large.
double magnification(const Matrix& factor, const Vector& sizes, double unit) {
  return (is_diagonal(factor) ? factor.col(0).cwiseProduct(sizes).maxCoeff()
                              : factor.cwiseAbs().lazyProduct(sizes).maxCoeff()) /
         unit;
}

/// How far the centres lie from their middle, in each column.
Vector reach_of(const Matrix& centres) {
  const Vector middle = centres.colwise().mean();
  return (centres.rowwise() - middle.transpose()).cwiseAbs().colwise().maxCoeff();
}

PassRequest blank_request(const Clusters& clusters) {
  PassRequest request;
  request.assignment = Assignment::nearest;
  request.order = MomentOrder::none;
  request.allow_missing = false;
  request.density.centres = clusters.centres;
  request.density.offsets = Vector::Zero(clusters.k());
  return request;
}

double rounding_cost(const Objective& objective, const Matrix& factor) {
  if (objective.uses_medians()) return factor.col(0).dot(objective.rounding);
  if (is_diagonal(factor)) return factor.col(0).cwiseAbs2().dot(objective.rounding);
  return factor.cwiseAbs2().lazyProduct(objective.rounding).sum();
}

}  // namespace

bool suits_float32(const Objective& objective, const Clusters& clusters) {
  const double unit = unit_of(objective, clusters);
  if (unit == 0) return false;
  const Vector reach = reach_of(clusters.centres) +
                       (0.03 * clusters.centres.cwiseAbs().colwise().maxCoeff().transpose());
  return std::ranges::all_of(clusters.factors, [&](const Matrix& factor) {
    const Vector deviations = unit * inverse_factor(factor).rowwise().norm();
    const Vector sizes = deviations + reach;
    return magnification(factor, sizes, unit) < 200 && deviations.minCoeff() > 1e-6 &&
           sizes.maxCoeff() < 1e7;
  });
}

PassRequest distance_request(const Objective& objective, const Clusters& clusters) {
  const Index k = clusters.k();
  const Index d = clusters.centres.cols();
  PassRequest request = blank_request(clusters);
  Density& density = request.density;
  if (is_diagonal(clusters.factors[0])) {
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

PassRequest cost_request(const Objective& objective, const Clusters& clusters,
                         std::optional<double> outlier_cost) {
  PassRequest request = distance_request(objective, clusters);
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

std::optional<PassRequest> linear_request(const Objective& objective, const Clusters& clusters) {
  if (objective.uses_medians() || objective.per_cluster || clusters.inertia == 0) return {};
  const Matrix& factor = clusters.factors[0];
  // Scores, and a scatter found by subtraction, lose the square of this: at most 6 digits.
  if (magnification(factor, reach_of(clusters.centres), unit_of(objective, clusters)) > 1e3)
    return {};
  PassRequest request = blank_request(clusters);
  Density& density = request.density;
  density.form = DensityForm::linear;
  density.origin = clusters.centres.colwise().mean();
  const Matrix z = whitened(clusters.centres.rowwise() - density.origin.transpose(), factor);
  density.offsets = -0.5 * z.rowwise().squaredNorm();
  density.factors = is_diagonal(factor) ? whitened(z, factor) : Matrix(z * factor);
  if (magnification(factor, density.origin.cwiseAbs(), unit_of(objective, clusters)) < 100) {
    // So near to zero, the rows need no centring.
    density.offsets -= density.factors * density.origin;
    density.origin = {};
  }
  return request;
}

}  // namespace mixscout::kmeans
