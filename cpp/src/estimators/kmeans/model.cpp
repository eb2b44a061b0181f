#include <algorithm>
#include <cmath>

#include "base/covariance.hpp"
#include "base/require.hpp"
#include "mixscout/kmeans.hpp"
#include "mixscout/limits.hpp"

namespace mixscout {
namespace {

/// A redundant column is measured by its departure from what the others predict. That is zero on
/// the data, and leaves the determinant as it is.
Matrix on_all_columns(const Matrix& factor, const KMeansModel& model) {
  const std::vector<Index>& columns = model.informative_columns;
  Matrix whole = Matrix::Identity(model.slopes.rows(), model.slopes.rows());
  for (std::size_t b = 0; b < columns.size(); ++b) {
    whole.col(columns[b]) = -model.slopes.col(static_cast<Index>(b));
  }
  whole(columns, columns) = factor;
  return whole;
}

/// `slopes` has a column for each weight, with an entry for each of the copies that share it.
Vector shared_among_copies(const Vector& weights, const Matrix& slopes, double power) {
  Vector shares = Vector::Ones(slopes.rows());
  for (Index b = 0; b < slopes.cols(); ++b) {
    const auto n_copies = static_cast<double>((slopes.col(b).array() != 0).count());
    for (Index a = 0; a < slopes.rows(); ++a) {
      if (slopes(a, b) != 0)
        shares[a] = weights[b] / n_copies / std::pow(std::abs(slopes(a, b)), power);
    }
  }
  return shares;
}

/// The diagonal of on_all_columns()' on_all_columns().
Vector diagonal_on_all_columns(const Vector& diagonal, const KMeansModel& model) {
  Vector whole = Vector::Ones(model.slopes.rows());
  Matrix others = model.slopes;
  for (const Index a : model.informative_columns) others.row(a).setZero();
  whole(model.informative_columns) = diagonal + others.colwise().squaredNorm().transpose();
  return whole;
}

/// With no slopes, a copy leaves all the weight to the column that was kept.
Vector among_constants_and_copies(const Vector& weights, const KMeansModel& model) {
  const Matrix& centres = model.centres;
  Vector whole =
      (centres.colwise().minCoeff().array() == centres.colwise().maxCoeff().array()).cast<double>();
  whole(model.informative_columns) = weights;
  return whole;
}

}  // namespace

Matrix KMeansModel::weights() const {
  validate();
  const double power = metric == Metric::weighted_cityblock ? 1 : 2;
  Matrix result(std::ssize(factors), centres.cols());
  for (Index j = 0; j < result.rows(); ++j) {
    const Matrix& factor = factors[j];
    const Vector own = Factor(factor).is_diagonal() ? Vector(factor.col(0).array().pow(power))
                                                    : Vector(factor.colwise().squaredNorm());
    result.row(j) = slopes.size() == 0              ? among_constants_and_copies(own, *this)
                    : metric == Metric::mahalanobis ? diagonal_on_all_columns(own, *this)
                                                    : shared_among_copies(own, slopes, power);
  }
  return result;
}

std::vector<Matrix> KMeansModel::metrics() const {
  const Matrix diagonals = weights();
  std::vector<Matrix> result;
  for (Index j = 0; j < diagonals.rows(); ++j) {
    const Factor factor(factors[j]);
    if (metric != Metric::mahalanobis) {
      result.emplace_back(diagonals.row(j).transpose());
    } else if (factor.is_diagonal() && slopes.size() == 0) {
      result.emplace_back(diagonals.row(j).asDiagonal());
    } else {
      const Matrix whole = slopes.size() > 0 ? on_all_columns(factor.dense(), *this) : factors[j];
      const Matrix product = whole.transpose() * whole;
      result.emplace_back(product.selfadjointView<Eigen::Lower>());
    }
  }
  return result;
}

void KMeansModel::validate() const {
  const std::vector<Index>& columns = informative_columns;
  const Index d = std::ssize(columns);
  require(centres.size() > 0 && centres.allFinite(), "the model needs finite centres");
  check_limits(centres.rows(), centres.cols());
  require(d > 0 && columns.front() >= 0 && columns.back() < centres.cols() &&
              std::ranges::adjacent_find(columns, std::greater_equal{}) == columns.end(),
          "the informative columns must be ascending columns of the centres");
  require(factors.size() == 1 || std::ssize(factors) == centres.rows(),
          "the model needs one metric, or one for each cluster");
  const bool is_diagonal = metric != Metric::mahalanobis || factors[0].cols() == 1;
  if (!is_diagonal) check_matrix_limit(centres.rows(), centres.cols());
  require(slopes.size() == 0 ? d == centres.cols() || is_diagonal
                             : d < centres.cols() && slopes.rows() == centres.cols() &&
                                   slopes.cols() == d && slopes.allFinite(),
          "the slopes do not fit the informative columns");
  for (const Matrix& factor : factors) {
    require(factor.rows() == d && factor.cols() == (is_diagonal ? 1 : d) && factor.allFinite() &&
                Factor(factor).diagonal().minCoeff() > 0 &&
                (Factor(factor).is_diagonal() || factor.isLowerTriangular(0)),
            "a metric's factor must fit the columns, and be finite, lower triangular and positive "
            "on its diagonal");
  }
  require(rounding.size() == d && rounding.allFinite() && rounding.minCoeff() >= 0,
          "the model needs a finite rounding spread for each informative column");
  require(mean_cost >= 0 && std::isfinite(mean_cost) && outlier_cost.value_or(0) >= 0,
          "the model's costs cannot be negative");
}

}  // namespace mixscout
