// Where the rows of a mixture's components lie, and how far each is from a boundary between groups.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "base/covariance.hpp"
#include "grouping/valley.hpp"
#include "mixscout/types.hpp"

namespace mixscout {

using Components = std::vector<Index>;

/// A component and the rows that it is the likeliest for, in a space where it is about normal.
struct Cell {
  Vector mean;
  Matrix covariance;
  Matrix residuals;  ///< The rows less the mean. There may be none.
  Vector weights;
  std::vector<Vector> levels = {};  ///< The probabilities of each categorical column's levels.
};

/// Two components that touch, one from each of two groups.
struct Face {
  Index first, second;
};

/// Lengths are in deviations of the pooled covariance, so they do not depend on the columns' units.
class Layout {
 public:
  /// `shared` is the sum over the rows of the product of two components' responsibilities.
  /// `blur` holds the variances of the columns' rounding errors.
  Layout(std::vector<Cell> cells, Matrix shared, Vector blur);

  [[nodiscard]] Index k() const { return std::ssize(cells_); }
  [[nodiscard]] const Cell& cell(Index j) const { return cells_[j]; }
  [[nodiscard]] const Matrix& shared() const { return shared_; }
  /// The weight of each cell's rows.
  [[nodiscard]] const Vector& masses() const { return masses_; }
  [[nodiscard]] const Vector& blur() const { return blur_; }
  /// Those of the columns under the pooled covariance.
  [[nodiscard]] Vector deviations() const { return Covariance(pooled_).variances().cwiseSqrt(); }
  [[nodiscard]] const Matrix& whitener() const { return whitener_; }
  [[nodiscard]] double distance(Index a, Index b) const {
    return (centres_.row(a) - centres_.row(b)).norm();
  }
  /// The log of a cell's density at its mean, up to a constant.
  [[nodiscard]] double log_peak(Index j) const { return log_peaks_[j]; }

  /// The log of the geometric mean of its deviations, up to a constant.
  [[nodiscard]] double log_width(Index j) const { return log_widths_[j]; }

  /// How unlike two cells' covariances are: twice their term of the Bhattacharyya distance.
  [[nodiscard]] double divergence(Index a, Index b) const;

  /// How far a cell lies from the mean of a group, in deviations of the cell `unit`.
  [[nodiscard]] double offset(Index j, const Components& group, Index unit) const;

  /// The sum over the columns of the squared gap between two groups' means, over their variances
  /// together. Columns that agree add up, as they do not under the pooled covariance.
  [[nodiscard]] double squared_gap(const Components& first, const Components& second) const;

  /// The log of the density at a cell's mean over the greatest at so many of its deviations from
  /// it, along each column and toward each cell that it touches. It is high at a peak, and 0 on a
  /// ridge.
  [[nodiscard]] double prominence(Index j, double radius) const;

  /// The valley between two groups that have rows. Each row is placed at its distance from the
  /// boundary, which is made of the planes of these faces, so that the groups may be curved. The
  /// strongest face comes first. Planes are kept for later calls, which must be on one thread.
  [[nodiscard]] Valley valley(const Components& first, const Components& second,
                              std::vector<Face> faces, double smoothing) const;

  /// The valley between the rows of one cell that have side 0 and those that have side 1.
  [[nodiscard]] Valley valley_within(Index j, const Labels& sides, double smoothing) const;

 private:
  /// Fisher's discriminant between two cells, as seen from the first.
  struct Plane {
    Vector normal;    ///< Of unit length, toward the second.
    double reach;     ///< From the mean to the plane.
    double variance;  ///< Along the normal.
  };

  [[nodiscard]] const Plane& plane_of(const Face& face) const;
  [[nodiscard]] std::vector<Plane> planes_around(Index j, const std::vector<Face>& faces) const;
  [[nodiscard]] Side side_of(const Components& group, const std::vector<Face>& faces,
                             double smoothing) const;
  [[nodiscard]] double blur_along(const Vector& normal, double smoothing) const;

  std::vector<Cell> cells_;
  Matrix shared_;
  Vector blur_;
  Vector masses_, log_peaks_, log_widths_;
  Vector widths_;  ///< The root of each cell's mean variance.
  Matrix pooled_, whitener_;
  Matrix centres_;    ///< The whitened means.
  Matrix gradients_;  ///< The inverse of the pooled covariance times each mean.
  mutable std::map<std::pair<Index, Index>, Plane> planes_;
};

}  // namespace mixscout
