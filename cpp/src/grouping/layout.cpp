#include "grouping/layout.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "base/covariance.hpp"
#include "base/indexing.hpp"

namespace mixscout {
namespace {

/// Each cell at the boundary is thinned to at most so many rows, and so is the rest of a group.
constexpr Index kMostRows = 1024;
/// A row's distance is measured to the planes of so many faces of its own cell, and then to
/// the other cells at the boundary, up to so many planes in all.
constexpr Index kOwnFaces = 4, kMostPlanes = 6;
/// Cells that share fewer rows add nothing to each other's density.
constexpr double kLeastShared = 1e-3;
/// The share of a cell's variance that counts as Side::least_variance.
constexpr double kLeastVarianceShare = 0.25;

Vector times(const Matrix& covariance, const Vector& vector) {
  return Covariance(covariance).is_diagonal() ? Vector(covariance.col(0).cwiseProduct(vector))
                                              : Vector(covariance * vector);
}

Vector solved(const Matrix& covariance, const Vector& vector) {
  if (Covariance(covariance).is_diagonal()) return vector.cwiseQuotient(covariance.col(0));
  const Matrix factor = Covariance(covariance).cholesky();
  const auto lower = factor.triangularView<Eigen::Lower>();
  return lower.transpose().solve(Vector(lower.solve(vector)));
}

double variance_along(const Matrix& covariance, const Vector& normal) {
  return normal.dot(times(covariance, normal));
}

}  // namespace

Layout::Layout(std::vector<Cell> cells, Matrix shared, Vector blur)
    : cells_(std::move(cells)),
      shared_(std::move(shared)),
      blur_(std::move(blur)),
      masses_(k()),
      log_peaks_(k()),
      widths_(k()),
      pooled_(0 * cells_[0].covariance) {
  const auto d = static_cast<double>(blur_.size());
  Matrix means(k(), blur_.size());
  for (Index j = 0; j < k(); ++j) {
    masses_[j] = cells_[j].weights.sum();
    means.row(j) = cells_[j].mean;
    log_peaks_[j] = -0.5 * Covariance(cells_[j].covariance).log_determinant();
  }
  // At equal volumes, so that a few wide cells do not set the shape; then at the typical volume.
  const double typical = masses_.dot(log_peaks_) / masses_.sum();
  for (Index j = 0; j < k(); ++j) {
    pooled_ += masses_[j] / masses_.sum() * std::exp(2 * (log_peaks_[j] - typical) / d) *
               cells_[j].covariance;
  }
  log_widths_ = -log_peaks_ / d;
  log_peaks_.array() += (masses_.array() + 1).log();
  whitener_ = Covariance(pooled_).whitener();
  Index heaviest = 0;
  masses_.maxCoeff(&heaviest);
  means.rowwise() -= cells_[heaviest].mean.transpose();
  centres_ = Factor(whitener_).apply(means);
  const Matrix precision = Covariance(pooled_).inverse();
  gradients_.resizeLike(means);
  for (Index j = 0; j < k(); ++j) {
    gradients_.row(j) = times(precision, means.row(j));
    widths_[j] = std::sqrt(precision.cwiseProduct(cells_[j].covariance).sum() / d);
  }
}

const Layout::Plane& Layout::plane_of(const Face& face) const {
  if (const auto known = planes_.find({face.first, face.second}); known != planes_.end())
    return known->second;
  const Cell &a = cells_[face.first], &b = cells_[face.second];
  const Vector gap = b.mean - a.mean;
  Vector normal = solved(a.covariance + b.covariance, gap);
  // Cells with one centre have no direction between them, and any will show no valley.
  if (normal.isZero(0)) normal = deviations().cwiseInverse();
  normal /= std::sqrt(variance_along(pooled_, normal));
  const double own = variance_along(a.covariance, normal);
  const double other = variance_along(b.covariance, normal);
  // The plane is as many deviations from one mean as from the other.
  const double gaps = normal.dot(gap) / (std::sqrt(own) + std::sqrt(other));
  planes_[{face.second, face.first}] = {-normal, gaps * std::sqrt(other), other};
  return planes_[{face.first, face.second}] = {normal, gaps * std::sqrt(own), own};
}

std::vector<Layout::Plane> Layout::planes_around(Index j, const std::vector<Face>& faces) const {
  std::vector<Plane> planes;
  std::vector<Index> reached;
  for (const Face& face : faces) {
    if (face.first != j || std::ssize(planes) == kOwnFaces) continue;
    planes.push_back(plane_of(face));
    reached.push_back(face.second);
  }
  // The way to a cell that this one does not touch is straight, and ends at that cell's edge.
  for (const Face& face : faces) {
    if (std::ssize(planes) == kMostPlanes) break;
    const Index other = face.second;
    if (std::ranges::count(reached, other) > 0) continue;
    reached.push_back(other);
    const double length = std::max(distance(j, other), 1e-9);
    const double reach = std::max(length - plane_of({other, face.first}).reach,
                                  length * widths_[j] / (widths_[j] + widths_[other]));
    planes.push_back({(gradients_.row(other) - gradients_.row(j)) / length, reach, 0});
  }
  return planes;
}

double Layout::divergence(Index a, Index b) const {
  const Matrix mean = (cells_[a].covariance + cells_[b].covariance) / 2;
  return Covariance(mean).log_determinant() -
         (static_cast<double>(blur_.size()) * (log_widths_[a] + log_widths_[b]));
}

double Layout::offset(Index j, const Components& group, Index unit) const {
  const Vector masses = take(masses_, group).array() + 1;
  const Vector centre = take_rows(centres_, group).transpose() * masses / masses.sum();
  return (centres_.row(j) - centre.transpose()).norm() / widths_[unit];
}

double Layout::squared_gap(const Components& first, const Components& second) const {
  Vector gap = Vector::Zero(blur_.size()), variances = gap;
  for (const Components* group : {&first, &second}) {
    const double mass = take(masses_, *group).sum();
    Vector mean = 0 * gap;
    for (const Index j : *group) mean += masses_[j] / mass * cells_[j].mean;
    for (const Index j : *group) {
      const Vector own = Covariance(cells_[j].covariance).variances();
      variances += masses_[j] / mass * (own + (cells_[j].mean - mean).cwiseAbs2());
    }
    gap = mean - gap;
  }
  return gap.cwiseAbs2().cwiseQuotient(variances).sum();
}

double Layout::prominence(Index j, double radius) const {
  Components near = first_indices(k());
  std::erase_if(near, [&](Index other) { return other != j && shared_(j, other) < kLeastShared; });
  const Matrix precision = Covariance(cells_[j].covariance).inverse();
  const Matrix axes = Covariance(precision).variances().cwiseSqrt().cwiseInverse().asDiagonal();
  const Matrix own_whitener = Covariance(cells_[j].covariance).whitener();
  const Index d = axes.rows();
  Matrix steps = Matrix::Zero(1 + (2 * d) + std::ssize(near), d);
  steps.middleRows(1, 2 * d) << axes, -axes;
  for (Index i = 0; i < std::ssize(near); ++i) {
    const Matrix gap = (cells_[near[i]].mean - cells_[j].mean).transpose();
    const double length = Factor(own_whitener).apply(gap).norm();
    steps.row(1 + (2 * d) + i) = length > 0 ? Matrix(gap / length) : Matrix(axes.row(0));
  }
  Vector densities = Vector::Zero(steps.rows());
  for (const Index other : near) {
    const Matrix gaps =
        (radius * steps).rowwise() + (cells_[j].mean - cells_[other].mean).transpose();
    const Matrix whitened = Factor(Covariance(cells_[other].covariance).whitener()).apply(gaps);
    densities.array() +=
        (log_peaks_[other] - log_peaks_[j] - (0.5 * whitened.rowwise().squaredNorm().array()))
            .exp();
  }
  return std::log(densities[0] / densities.tail(densities.size() - 1).maxCoeff());
}

// The bandwidth is then at least the deviation of the rounding errors.
double Layout::blur_along(const Vector& normal, double smoothing) const {
  return normal.cwiseAbs2().dot(blur_) / (smoothing * smoothing);
}

Side Layout::side_of(const Components& group, const std::vector<Face>& faces,
                     double smoothing) const {
  Index n_rows = 0;
  for (const Index j : group) n_rows += cells_[j].weights.size();
  const Plane& main = plane_of(faces[0]);
  // In many columns, a few rows always lie together along the way to their own mean.
  const double by_chance = static_cast<double>(blur_.size()) / take(masses_, group).sum();
  Side side{
      {}, ((kLeastVarianceShare + by_chance) * main.variance) + blur_along(main.normal, smoothing)};
  for (const Index j : group) {
    const Cell& cell = cells_[j];
    const std::vector<Plane> planes = planes_around(j, faces);
    const bool touches = std::ranges::count(faces, j, &Face::first) > 0;
    const Index stride = 1 + ((touches ? cell.weights.size() : n_rows) / kMostRows);
    double taken = 0;
    for (Index row = 0; row < cell.weights.size(); row += stride) taken += cell.weights[row];
    for (Index row = 0; row < cell.weights.size(); row += stride) {
      double depth = std::numeric_limits<double>::infinity();
      for (const Plane& plane : planes)
        depth = std::min(depth, plane.reach - cell.residuals.row(row).dot(plane.normal));
      side.points.push_back({depth, cell.weights[row] * masses_[j] / taken});
    }
  }
  return side;
}

Valley Layout::valley(const Components& first, const Components& second, std::vector<Face> faces,
                      double smoothing) const {
  Side before = side_of(first, faces, smoothing);
  for (Point& point : before.points) point.place = -point.place;
  for (Face& face : faces) std::swap(face.first, face.second);
  return valley_between(std::move(before), side_of(second, faces, smoothing), smoothing);
}

Valley Layout::valley_within(Index j, const Labels& sides, double smoothing) const {
  const Cell& cell = cells_[j];
  const Vector second = cell.weights.cwiseProduct(sides.cast<double>());
  const Vector first = cell.weights - second;
  const Vector gap = cell.residuals.transpose() * ((second / second.sum()) - (first / first.sum()));
  const Vector whitened = Factor(whitener_).apply(gap.transpose()).row(0).normalized();
  const Vector normal = Factor(whitener_).is_diagonal()
                            ? Vector(whitener_.col(0).cwiseProduct(whitened))
                            : Vector(whitener_.transpose() * whitened);
  const Vector places = cell.residuals * normal;
  // The whole cell spans both sides, so only a small share of its variance is a side's.
  const double least = (0.1 * kLeastVarianceShare * variance_along(cell.covariance, normal)) +
                       blur_along(normal, smoothing);
  std::array<Side, 2> parts{Side{{}, least}, Side{{}, least}};
  for (Index i = 0; i < places.size(); ++i)
    parts[sides[i]].points.push_back({places[i], cell.weights[i]});
  return valley_between(std::move(parts[0]), std::move(parts[1]), smoothing);
}

}  // namespace mixscout
