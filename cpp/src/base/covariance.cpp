#include "base/covariance.hpp"

#include <cmath>

#include "base/indexing.hpp"
#include "base/low_rank.hpp"
#include "base/runtime.hpp"

namespace mixscout {
namespace {

constexpr double kLeastVariance = 1e-280;
/// A factorisation can be interrupted at each of its rows, if it has so many.
constexpr Index kSlowColumns = 128;

/// Factorises covariance + boost * its diagonal. At the usual sizes this loop is several times as
/// quick as Eigen's LLT, and it sees a pivot that is mere rounding error.
bool factorise(const Matrix& covariance, double boost, Matrix& factor) {
  const Index d = covariance.rows();
  factor.setZero(d, d);
  // Column by column, so that no dot product waits for the one before it.
  for (Index b = 0; b < d; ++b) {
    if (d >= kSlowColumns) poll_this_call();
    const double variance = std::max(covariance(b, b), kLeastVariance) * (1 + boost);
    const double pivot = variance - factor.row(b).head(b).squaredNorm();
    if (!(pivot > 1e-14 * variance)) return false;
    factor(b, b) = std::sqrt(pivot);
    const double reciprocal = 1 / factor(b, b);
    for (Index a = b + 1; a < d; ++a) {
      factor(a, b) =
          (covariance(a, b) - factor.row(a).head(b).dot(factor.row(b).head(b))) * reciprocal;
    }
  }
  return true;
}

}  // namespace

Vector Covariance::variances() const {
  if (form() == Form::low_rank) return LowRank(stored_).variances();
  return is_diagonal() ? Vector(stored_.col(0)) : Vector(stored_.diagonal());
}

Matrix Covariance::in_form(Form form) const {
  if (form == this->form()) return stored_;
  if (form == Form::full && !is_diagonal()) return LowRank(stored_).dense();
  return form == Form::diagonal ? Matrix(variances()) : Matrix(variances().asDiagonal());
}

Matrix Covariance::restricted(const std::vector<Index>& columns) const {
  if (form() == Form::low_rank) {
    return LowRank::stored(take(stored_.col(0), columns),
                           take_rows(LowRank(stored_).loadings(), columns));
  }
  const Index d = std::ssize(columns);
  Matrix part(d, is_diagonal() ? 1 : d);
  for (Index a = 0; a < d; ++a) {
    for (Index b = 0; b < part.cols(); ++b) {
      part(a, b) = stored_(columns[a], is_diagonal() ? 0 : columns[b]);
    }
  }
  return part;
}

Matrix Covariance::cholesky() const {
  if (is_diagonal()) return stored_.cwiseMax(kLeastVariance).cwiseSqrt();
  if (form() == Form::low_rank) return Covariance(dense()).cholesky();
  Matrix factor;
  for (const double boost : {0.0, 1e-12, 1e-9, 1e-6, 1e-3}) {
    if (factorise(stored_, boost, factor)) return factor;
  }
  return Factor(Covariance(in_form(Form::diagonal)).cholesky()).dense();
}

Matrix Covariance::whitener() const { return Factor(cholesky()).inverse(); }

bool Covariance::is_positive_definite() const {
  if (form() == Form::low_rank) return (stored_.col(0).array() >= kLeastVariance).all();
  Matrix factor;
  return (variances().array() >= kLeastVariance).all() &&
         (is_diagonal() || factorise(stored_, 0, factor));
}

Matrix Covariance::inverse() const {
  const Matrix root = whitener();
  return is_diagonal() ? Matrix(root.cwiseAbs2()) : inner_products(root, root);
}

double Covariance::log_determinant() const {
  if (form() == Form::low_rank) return LowRank(stored_).inverse().log_determinant;
  return 2 * sum_of_logs(Factor(cholesky()).diagonal());
}

Vector Covariance::own_variances() const {
  if (form() == Form::low_rank) return stored_.col(0);
  return Factor(cholesky()).diagonal().cwiseAbs2();
}

Matrix Factor::inverse() const {
  if (is_diagonal()) return stored_.cwiseInverse();
  const Index d = stored_.rows();
  // Built as its transpose, so that every dot product runs along rows.
  Matrix inverse = Matrix::Zero(d, d);
  for (Index a = 0; a < d; ++a) {
    if (d >= kSlowColumns) poll_this_call();
    const double reciprocal = 1 / stored_(a, a);
    for (Index b = 0; b < a; ++b) {
      inverse(b, a) =
          -reciprocal * stored_.row(a).segment(b, a - b).dot(inverse.row(b).segment(b, a - b));
    }
    inverse(a, a) = reciprocal;
  }
  inverse.transposeInPlace();
  return inverse;
}

Matrix Factor::squared() const {
  return is_diagonal() ? Matrix(stored_.cwiseAbs2()) : Matrix(stored_ * stored_.transpose());
}

Matrix Factor::apply(const Matrix& rows) const {
  return is_diagonal() ? Matrix(rows * stored_.col(0).asDiagonal())
                       : Matrix(rows * stored_.transpose());
}

double Factor::mean_square(const Vector& variances) const {
  return is_diagonal() ? stored_.col(0).cwiseAbs2().dot(variances)
                       : stored_.cwiseAbs2().lazyProduct(variances).sum();
}

double Factor::worst_error(const Vector& sizes) const {
  return is_diagonal() ? stored_.col(0).cwiseProduct(sizes).maxCoeff()
                       : stored_.cwiseAbs().lazyProduct(sizes).maxCoeff();
}

void add_to_diagonal(Matrix& covariance, const Vector& values) {
  if (Covariance(covariance).form() != Covariance::Form::full) {
    covariance.col(0) += values;
  } else {
    covariance.diagonal() += values;
  }
}

void scale_covariance(Matrix& covariance, double factor) {
  if (Covariance(covariance).form() == Covariance::Form::low_rank) {
    covariance.col(0) *= factor;
    covariance.rightCols(covariance.cols() - 1) *= std::sqrt(factor);
  } else {
    covariance *= factor;
  }
}

void add_scatter(Matrix& covariance, const Matrix& other, double weight, const Vector& gap) {
  if (Covariance(covariance).is_diagonal()) {
    covariance += other + weight * gap.cwiseAbs2();
  } else {
    covariance += other + weight * gap.lazyProduct(gap.transpose());
  }
}

void assign_columns(Matrix& covariance, const std::vector<Index>& columns, const Matrix& part) {
  if (Covariance(covariance).is_diagonal()) {
    covariance.col(0)(columns) = Covariance(part).variances();
  } else {
    covariance(columns, columns) = Covariance(part).dense();
  }
}

double sum_of_logs(const Vector& values) {
  double sum = 0;
  double product = 1;
  for (const double value : values) {
    if (value > 1e-20 && value < 1e20 && product > 1e-250 && product < 1e250) {
      product *= value;
    } else {
      sum += std::log(value);
    }
  }
  return sum + std::log(product);
}

}  // namespace mixscout
