// Covariances diag(noise) + L L', where the loadings L are d x r. Nothing here costs d x d.
//
// With M = I + L' diag(1 / noise) L = C C', and the projection W = inverse(C) L' diag(1 / noise),
// the inverse is diag(1 / noise) - W' W, and the determinant is det(M) times that of the noise.
#pragma once

#include "mixscout/types.hpp"

namespace mixscout {

/// A view of such a covariance, which must outlive it. Mixture::covariances gives the layout.
class LowRank {
 public:
  explicit LowRank(const Matrix& stored) : stored_(stored) {}

  static Matrix stored(const Vector& noise, const Matrix& loadings);
  static Index n_stored_columns(Index d, Index rank) { return rank + (rank + 1 < d ? 1 : 2); }

  [[nodiscard]] Index rank() const {
    return stored_.cols() - (stored_.cols() > stored_.rows() ? 2 : 1);
  }
  [[nodiscard]] auto noise() const { return stored_.col(0); }
  [[nodiscard]] auto loadings() const { return stored_.middleCols(1, rank()); }

  [[nodiscard]] Vector variances() const;
  [[nodiscard]] Matrix dense() const;
  /// The covariance times a matrix of d rows.
  [[nodiscard]] Matrix times(const Matrix& columns) const;

  struct Inverse {
    Matrix projection;       ///< W, which is r x d.
    Matrix posterior;        ///< inverse(C), the root of the factors' covariance given a row.
    double log_determinant;  ///< Of the covariance.
  };
  [[nodiscard]] Inverse inverse() const;

 private:
  const Matrix& stored_;
};

/// For the products S B of a covariance and some probes, the T that makes B T orthonormal under S.
/// F = S B T is the root of Nystrom's approximation: F F' B = S B, and S - F F' is a covariance
/// too.
Matrix nystrom_basis(const Matrix& probes, const Matrix& products);

/// left * right, and left' * right. They are compiled once, since Eigen's are slow to build.
Matrix product(const Matrix& left, const Matrix& right);
Matrix inner_products(const Matrix& left, const Matrix& right);

}  // namespace mixscout
