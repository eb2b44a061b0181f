#include "model/covariance_estimate.hpp"

#include <cmath>
#include <utility>

#include "base/covariance.hpp"
#include "base/eigensystem.hpp"
#include "model/factors.hpp"

namespace mixscout {
namespace {

using Spreads = std::vector<Matrix>;

constexpr int kMostInnerSteps = 200;
/// With so many degrees of freedom, the prior can at most double a variance.
constexpr double kFreeRows = 7;

struct Scatters {
  Spreads matrices;
  Vector masses;
};

Matrix weighted_sum(const Spreads& spreads, const Vector& weights) {
  Matrix sum = Matrix::Zero(spreads[0].rows(), spreads[0].cols());
  for (Index j = 0; j < weights.size(); ++j) sum += weights[j] * spreads[j];
  return sum;
}

Matrix pooled(const Scatters& scatters) {
  return weighted_sum(scatters.matrices,
                      Vector::Constant(scatters.masses.size(), 1 / scatters.masses.sum()));
}

/// A covariance from N rows is (scatter + b T) / (N + b), with b = borrowed_rows(). The target T
/// has the pool's correlations, and the pool's variances as far as the rows allow: none of their
/// own moves by more than the share (7 / (N - 1))^4, which is 0.37 at 10 rows. So a few rows cannot
/// collapse, and a tight group is not inflated by a wide one, however wide that is.
void shrink(Matrix& scatter, double& mass, const Matrix& pool, Index dimensions) {
  const double rows = borrowed_rows(mass, dimensions);
  const double ratio = kFreeRows / std::max(mass - 1, 1e-20);
  const double leeway = ratio * ratio * ratio * ratio * (mass + rows) / rows;
  const bool is_diagonal = Covariance(pool).is_diagonal();
  Vector factors(pool.rows());
  for (Index a = 0; a < pool.rows(); ++a) {
    const double own = scatter(a, is_diagonal ? 0 : a) / pool(a, is_diagonal ? 0 : a) / mass;
    factors[a] = std::min(std::max(own * (1 - leeway), 1.0), own * (1 + leeway));
  }
  if (is_diagonal) {
    scatter += rows * pool.cwiseProduct(factors);
  } else {
    factors = factors.cwiseSqrt();
    scatter += rows * factors.lazyProduct(factors.transpose()).cwiseProduct(pool);
  }
  mass += rows;
}

void borrow_from_pool(CovarianceModel model, Scatters& scatters) {
  const Index k = scatters.masses.size();
  const Index d = scatters.matrices[0].rows();
  const Index dimensions = model.is_diagonal() ? 1 : d;
  // With few rows even the pool is unreliable, and borrows from its own diagonal.
  const double freedom = std::max(scatters.masses.sum() - static_cast<double>(k), 1.0);
  const double kept = freedom / (freedom + borrowed_rows(freedom, dimensions));
  for (Index j = 0; j < k && dimensions > 1; ++j) {
    for (Index a = 0; a < d; ++a) {
      const double variance = scatters.matrices[j](a, a);
      scatters.matrices[j].row(a) *= kept;
      scatters.matrices[j](a, a) = variance;
    }
  }
  if (model.is_shared()) return;
  const Matrix pool = pooled(scatters);
  for (Index j = 0; j < k; ++j)
    shrink(scatters.matrices[j], scatters.masses[j], pool,
           model.is_proportional() ? 1 : dimensions);
}

Scatters regularised(CovarianceModel model, std::span<const Moments> moments, const Prior& prior) {
  Scatters scatters{{}, Vector(std::ssize(moments))};
  scatters.matrices.reserve(moments.size());
  Vector floor;
  for (Index j = 0; j < std::ssize(moments); ++j) {
    scatters.masses[j] = moments[j].mass;
    floor = moments[j].mass * prior.floor;
    add_to_diagonal(
        scatters.matrices.emplace_back(Covariance(moments[j].scatter).in_form(form_of(model))),
        floor);
  }
  if (prior.automatic) borrow_from_pool(model, scatters);
  return scatters;
}

double volume_of(const Matrix& spread) {
  return std::exp(Covariance(spread).log_determinant() / static_cast<double>(spread.rows()));
}

/// The best volumes, given each scatter's mean variance in the metric of its shape.
Vector volumes_from(Constraint volume, const Vector& sizes, const Vector& masses) {
  return volume == Constraint::equal
             ? Vector(Vector::Constant(sizes.size(), sizes.sum() / masses.sum()))
             : Vector(sizes.cwiseQuotient(masses).cwiseMax(1e-280));
}

/// Multiples of one shape. The shape and the volumes are improved in turn.
Spreads with_equal_shape(Constraint volume, const Scatters& scatters, Vector volumes) {
  const Index k = scatters.masses.size();
  if (volume == Constraint::equal) return Spreads(k, pooled(scatters));
  Matrix shape;
  for (int step = 0; step < kMostInnerSteps; ++step) {
    shape = weighted_sum(scatters.matrices, volumes.cwiseInverse() / scatters.masses.sum());
    const Matrix metric = Covariance(shape).inverse() / static_cast<double>(shape.rows());
    Vector sizes(k);
    for (Index j = 0; j < k; ++j) sizes[j] = metric.cwiseProduct(scatters.matrices[j]).sum();
    const Vector last = std::exchange(volumes, volumes_from(volume, sizes, scatters.masses));
    // The likelihood's error is of second order in this change.
    if ((volumes.cwiseQuotient(last).array() - 1).abs().maxCoeff() < 1e-3) break;
  }
  Spreads spreads;
  for (Index j = 0; j < k; ++j) spreads.emplace_back(volumes[j] * shape);
  return spreads;
}

/// Applies the constraints on volume and shape to scatters that are already in their own bases.
Spreads with_volume_and_shape(CovarianceModel model, Scatters scatters,
                              const Vector& last_volumes) {
  if (model.shape == Constraint::equal)
    return with_equal_shape(model.volume, scatters, last_volumes);
  const Index k = scatters.masses.size();
  Vector sizes = Vector::Ones(k);
  for (Index j = 0; j < k; ++j) {
    Matrix& scatter = scatters.matrices[j];
    if (model.shape == Constraint::identity) scatter.setConstant(scatter.mean());
    // With a volume of its own, a scatter's size cancels below.
    if (model.volume == Constraint::equal) sizes[j] = volume_of(scatter);
  }
  const Vector volumes = volumes_from(model.volume, sizes, scatters.masses);
  for (Index j = 0; j < k; ++j) scatters.matrices[j] *= volumes[j] / sizes[j];
  return std::move(scatters.matrices);
}

Matrix rotated_back(const Matrix& axes, const Matrix& variances) {
  const Matrix half = axes * variances.col(0).cwiseSqrt().asDiagonal();
  return half * half.transpose();
}

/// One shape, turned to each scatter's own principal axes.
Spreads with_own_orientations(CovarianceModel model, Scatters scatters,
                              const Vector& last_volumes) {
  Spreads axes;
  for (Matrix& scatter : scatters.matrices) {
    Eigensystem system = eigensystem(scatter);
    scatter = system.values.cwiseMax(1e-30 * system.values.maxCoeff());
    axes.push_back(std::move(system.vectors));
  }
  Spreads spreads = with_volume_and_shape(model, std::move(scatters), last_volumes);
  for (std::size_t j = 0; j < spreads.size(); ++j) spreads[j] = rotated_back(axes[j], spreads[j]);
  return spreads;
}

/// Turns each pair of axes by the angle that is best for these variances. Returns the gain in
/// log-likelihood. Unlike a majorisation step, this is not slowed by columns in very different
/// units.
double turn_axes(const Spreads& variances, Spreads& turned, Matrix& axes) {
  double gain = 0;
  for (Index p = 0; p < axes.cols(); ++p) {
    for (Index q = 0; q < p; ++q) {
      // The trace is a constant plus even * cos(2 angle) + odd * sin(2 angle).
      double even = 0;
      double odd = 0;
      for (std::size_t j = 0; j < turned.size(); ++j) {
        const double contrast = (1 / variances[j](p, 0)) - (1 / variances[j](q, 0));
        even += 0.5 * contrast * (turned[j](p, p) - turned[j](q, q));
        odd += contrast * turned[j](p, q);
      }
      if (odd == 0) continue;
      const double angle = 0.5 * std::atan2(-odd, -even);
      gain += 0.5 * std::abs(odd * std::tan(angle));
      const Eigen::JacobiRotation<double> turn(std::cos(angle), -std::sin(angle));
      axes.applyOnTheRight(p, q, turn);
      for (Matrix& scatter : turned) {
        scatter.applyOnTheRight(p, q, turn);
        scatter.applyOnTheLeft(p, q, turn.transpose());
      }
    }
  }
  return gain;
}

/// Shapes of their own along common axes. The shapes and the axes are improved in turn.
Spreads with_common_orientation(CovarianceModel model, const Scatters& scatters, Matrix axes) {
  Spreads turned;
  for (const Matrix& scatter : scatters.matrices)
    turned.emplace_back(axes.transpose() * scatter * axes);
  const auto best_variances = [&] {
    Scatters diagonals{{}, scatters.masses};
    for (const Matrix& scatter : turned) {
      diagonals.matrices.emplace_back(
          scatter.diagonal().cwiseMax(1e-30 * scatter.trace()).cwiseMax(1e-280));
    }
    return with_volume_and_shape(model, std::move(diagonals), {});
  };
  for (int step = 0; step < kMostInnerSteps; ++step) {
    if (!(turn_axes(best_variances(), turned, axes) > 1e-6 * scatters.masses.sum())) break;
  }
  Spreads spreads = best_variances();
  for (Matrix& spread : spreads) spread = rotated_back(axes, spread);
  return spreads;
}

}  // namespace

double borrowed_rows(double mass, Index d) {
  const double needed = static_cast<double>(d) + 4;
  const double lack = std::min(1.0, needed / mass);
  return std::max(0.5 * needed * lack * lack * lack * lack, 1e-10 * mass);
}

std::vector<Matrix> estimate_covariances(CovarianceModel model, std::span<const Moments> moments,
                                         const Prior& prior, std::span<const Matrix> previous) {
  if (model.has_factors()) return estimate_factors(model, moments, prior, previous);
  if (prior.shrinkage) return shrunk_covariances(model, moments, prior.floor, *prior.shrinkage);
  Scatters scatters = regularised(model, moments, prior);
  const Index k = std::ssize(moments);
  const bool is_warm = std::ssize(previous) == k;
  Vector volumes = Vector::Ones(k);
  // Only volumes beside an equal shape are found in turns, and gain by a start.
  const bool needs_start = model.shape == Constraint::equal && model.volume != Constraint::equal;
  for (Index j = 0; is_warm && needs_start && j < k; ++j)
    volumes[j] = Covariance(previous[j]).variances().sum();
  volumes /= double{volumes[0]};
  // Where shape and orientation have the same constraint, they are one matrix of determinant 1.
  if (model.is_diagonal() || model.shape == model.orientation || scatters.matrices[0].rows() == 1) {
    return with_volume_and_shape(model, std::move(scatters), volumes);
  }
  if (model.orientation == Constraint::variable) {
    return with_own_orientations(model, std::move(scatters), volumes);
  }
  return with_common_orientation(model, scatters,
                                 eigensystem(is_warm ? previous[0] : pooled(scatters)).vectors);
}

}  // namespace mixscout
