#include "estimators/sequential/running_classes.hpp"

#include <algorithm>
#include <cmath>

#include "base/covariance.hpp"

namespace mixscout::sequential {
namespace {

/// matrix += scale * left * right'. At these sizes it is several times as quick as Eigen's product.
void add_outer(Matrix& matrix, double scale, const double* left, const double* right) {
  const Index width = matrix.cols();
  for (Index a = 0; a < matrix.rows(); ++a) {
    double* __restrict row = &matrix(a, 0);
    const double factor = scale * left[a];
    for (Index b = 0; b < width; ++b) row[b] += factor * right[b];
  }
}

}  // namespace

RunningClasses::RunningClasses(const Matrix& means, Vector sizes, double freedom)
    : means_(means.transpose()),
      sizes_(std::move(sizes)),
      shares_(sizes_.array() / (sizes_.array() + 1)),
      freedom_(freedom),
      scatter_(Matrix::Identity(means.cols(), means.cols())),
      inverse_(scatter_),
      pulled_means_(means_),
      gap_(means.cols()),
      pulled_(means.cols()),
      per_class_(count()) {}

RunningClasses::Nearest RunningClasses::nearest(const double* row) {
  const Index k = count();
  combine_rows(inverse_, row, pulled_.data());
  kernels_->gap_products(row, means_.data(), pulled_.data(), pulled_means_.data(), means_.rows(), k,
                         per_class_.data());
  Index best = 0;
  double least = per_class_[0] * shares_[0];
  for (Index j = 1; j < k; ++j) {
    const double square = per_class_[j] * shares_[j];
    best = square < least ? j : best;
    least = std::min(least, square);
  }
  return {best, std::sqrt(freedom_ * std::max(least, 0.0))};
}

void RunningClasses::combine_rows(const Matrix& matrix, const double* x, double* result) const {
  kernels_->combine_rows(matrix.data(), matrix.rows(), matrix.cols(), x, result);
}

void RunningClasses::accept(const double* row, Index j) {
  const Index d = gap_.size();
  const double step = 1 / (sizes_[j] + 1);
  const double share = shares_[j];
  for (Index a = 0; a < d; ++a) gap_[a] = row[a] - means_(a, j);
  combine_rows(inverse_, gap_.data(), pulled_.data());
  const double shrink = -share / (1 + (share * gap_.dot(pulled_)));
  for (Index a = 0; a < d; ++a) {
    means_(a, j) += step * gap_[a];
    pulled_means_(a, j) += step * pulled_[a];
  }
  add_outer(scatter_, share, gap_.data(), gap_.data());
  add_outer(inverse_, shrink, pulled_.data(), pulled_.data());
  combine_rows(means_, pulled_.data(), per_class_.data());
  add_outer(pulled_means_, shrink, pulled_.data(), per_class_.data());
  sizes_[j] += 1;
  shares_[j] = sizes_[j] / (sizes_[j] + 1);
  freedom_ += 1;
}

void RunningClasses::found(const double* row) {
  const Index j = count();
  means_.conservativeResize(Eigen::NoChange, j + 1);
  pulled_means_.conservativeResize(Eigen::NoChange, j + 1);
  sizes_.conservativeResize(j + 1);
  shares_.conservativeResize(j + 1);
  per_class_.resize(j + 1);
  combine_rows(inverse_, row, pulled_.data());
  means_.col(j) = Eigen::Map<const Vector>(row, means_.rows());
  pulled_means_.col(j) = pulled_;
  sizes_[j] = 1;
  shares_[j] = 0.5;
}

void RunningClasses::refresh() {
  inverse_ = Covariance(scatter_).inverse();
  pulled_means_ = inverse_ * means_;
}

}  // namespace mixscout::sequential
