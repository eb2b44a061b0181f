#include "prepare/dependence.hpp"

#include <algorithm>
#include <cmath>

#include "engine/indexing.hpp"

namespace mixscout {
namespace {

/// The share of a column's variance that others may leave unexplained. It allows for data that was
/// stored as float32, or with seven digits.
constexpr double kUnexplained = 1e-10;

/// The scatter of the directions between pairs of rows. It has the rank of the covariance, but a
/// far cluster or outlier cannot make it look singular, since each pair counts the same.
Matrix direction_scatter(const Table& table, const Vector& scale) {
  const Index n = table.rows();
  const Index d = table.values.cols();
  Matrix directions(std::min(n, 512 + (4 * d)), d);
  for (Index row = 0; row < directions.rows(); ++row) {
    auto gap = directions.row(row);
    gap =
        (table.values.row(row) - table.values.row((row + 1) % n)).cwiseQuotient(scale.transpose());
    gap = gap.array().isNaN().select(0, gap);
    if (gap.norm() > 0) gap /= gap.norm();
  }
  return directions.transpose() * directions;
}

/// Builds the Cholesky factor of the columns that are kept, one at a time.
class Basis {
 public:
  explicit Basis(Matrix scatter)
      : scatter_(std::move(scatter)), factor_(Matrix::Zero(scatter_.rows(), scatter_.rows())) {}

  /// The slopes by which one kept column explains this one, or nothing.
  [[nodiscard]] Vector as_copy(Index column) const {
    for (const Index other : kept_) {
      const double slope = scatter_(column, other) / scatter_(other, other);
      if (is_explained(column, slope * scatter_(column, other))) {
        return slope * Vector::Unit(scatter_.rows(), other);
      }
    }
    return {};
  }

  /// The slopes by which the kept columns together explain this one, or nothing.
  [[nodiscard]] Vector as_combination(Index column) {
    const Index size = std::ssize(kept_);
    auto loadings = factor_.row(size).head(size);
    for (Index b = 0; b < size; ++b) {
      loadings[b] = (scatter_(column, kept_[b]) - factor_.row(b).head(b).dot(loadings.head(b))) /
                    factor_(b, b);
    }
    if (!is_explained(column, loadings.squaredNorm())) {
      factor_(size, size) = std::sqrt(scatter_(column, column) - loadings.squaredNorm());
      return {};
    }
    Vector slopes = Vector::Zero(scatter_.rows());
    for (Index b = size - 1; b >= 0; --b) {
      slopes[kept_[b]] = loadings[b] / factor_(b, b);
      loadings.head(b) -= slopes[kept_[b]] * factor_.row(b).head(b);
    }
    return slopes;
  }

  [[nodiscard]] bool varies(Index column) const { return scatter_(column, column) > 0; }
  void keep(Index column) { kept_.push_back(column); }

 private:
  [[nodiscard]] bool is_explained(Index column, double explained) const {
    return explained > (1 - kUnexplained) * scatter_(column, column);
  }

  Matrix scatter_, factor_;
  std::vector<Index> kept_;
};

/// Each row's value in `column`, less what the slopes explain, relative to the first row's.
Vector residuals_of(const Table& table, Index column, const Vector& slopes) {
  Vector residuals = table.values.col(column).array() - table.values(0, column);
  for (Index a = 0; a < slopes.size(); ++a) {
    if (slopes[a] != 0)
      residuals.array() -= slopes[a] * (table.values.col(a).array() - table.values(0, a));
  }
  return residuals;
}

}  // namespace

Dependence no_dependence(Index n_columns) {
  return {first_indices(n_columns), Matrix::Identity(n_columns, n_columns),
          Vector::Zero(n_columns)};
}

Dependence find_dependence(const Survey& survey, const Table& table, const Vector& scale,
                           const Vector& rank, bool drop_combinations) {
  const Index d = table.values.cols();
  Dependence dependence = no_dependence(d);
  std::vector<Index> order = first_indices(d);
  // Copies tie, but for rounding errors; the earlier one is then kept.
  std::ranges::stable_sort(order, {}, [&](Index a) { return static_cast<float>(rank[a]); });
  // With few rows the rank is low by accident, and only copies are dropped.
  const bool has_rows_enough =
      table.rows() > 2 * (survey.minimum.array() < survey.maximum.array()).count();
  Basis basis(direction_scatter(table, scale));
  for (const Index column : order) {
    Vector slopes = Vector::Zero(d);
    double intercept = survey.minimum[column];
    if (survey.minimum[column] < survey.maximum[column]) {
      // A column with gaps cannot stand in for another.
      if (survey.has_missing[column] || !basis.varies(column)) continue;
      slopes = basis.as_copy(column);
      if (slopes.size() == 0 && drop_combinations && has_rows_enough)
        slopes = basis.as_combination(column);
      if (slopes.size() == 0) {
        basis.keep(column);
        continue;
      }
      slopes = scale[column] * slopes.cwiseQuotient(scale);
      // The scatter saw only some of the rows.
      if (residuals_of(table, column, slopes).cwiseAbs().maxCoeff() > 1e-2 * scale[column])
        continue;
      intercept = table.values(0, column) -
                  (slopes.array() != 0)
                      .select(slopes.cwiseProduct(table.values.row(0).transpose()), 0)
                      .sum();
    }
    if (dependence.columns.size() == 1) continue;
    std::erase(dependence.columns, column);
    dependence.slopes.row(column) = slopes;
    dependence.intercepts[column] = intercept;
  }
  dependence.slopes = take_columns(dependence.slopes, dependence.columns);
  return dependence;
}

}  // namespace mixscout
