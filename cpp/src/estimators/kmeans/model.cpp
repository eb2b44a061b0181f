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

}  // namespace

std::vector<Matrix> KMeansModel::metrics() const {
  validate();
  std::vector<Matrix> result;
  for (const Matrix& factor : factors) {
    if (metric == Metric::mahalanobis) {
      const Matrix whole = slopes.size() > 0 ? on_all_columns(factor, *this) : factor;
      const Matrix product = whole.transpose() * whole;
      result.emplace_back(product.selfadjointView<Eigen::Lower>());
    } else {
      const double power = metric == Metric::weighted_euclidean ? 2 : 1;
      const Vector weights = factor.col(0).array().pow(power);
      result.emplace_back(slopes.size() > 0 ? shared_among_copies(weights, slopes, power)
                                            : weights);
    }
  }
  return result;
}

void KMeansModel::validate() const {
  const std::vector<Index>& columns = informative_columns;
  const Index d = std::ssize(columns);
  require(centres.size() > 0 && centres.allFinite(), "the model needs finite centres");
  check_matrix_limit(centres.rows(), centres.cols());
  require(d > 0 && columns.front() >= 0 && columns.back() < centres.cols() &&
              std::ranges::adjacent_find(columns, std::greater_equal{}) == columns.end(),
          "the informative columns must be ascending columns of the centres");
  require(d == centres.cols()
              ? slopes.size() == 0
              : slopes.rows() == centres.cols() && slopes.cols() == d && slopes.allFinite(),
          "the slopes do not fit the informative columns");
  require(factors.size() == 1 || std::ssize(factors) == centres.rows(),
          "the model needs one metric, or one for each cluster");
  for (const Matrix& factor : factors) {
    require(factor.rows() == d && factor.cols() == (metric == Metric::mahalanobis ? d : 1) &&
                factor.allFinite() && Factor(factor).diagonal().minCoeff() > 0 &&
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
