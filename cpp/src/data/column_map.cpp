#include "data/column_map.hpp"

#include <algorithm>
#include <cmath>

#include "base/covariance.hpp"
#include "base/low_rank.hpp"
#include "model/components.hpp"

namespace mixscout {
namespace {

/// The variances of all columns, if the kept ones are independent and have these.
Vector extended_variances(const ColumnMap& map, const Vector& variances) {
  Vector all = Vector::Zero(map.n_columns());
  all(map.kept) = variances;
  for (const Slope& term : map.terms)
    all[term.column] += term.value * term.value * variances[term.source];
  return all;
}

Vector own_variances(const ColumnMap& map, const Matrix& pooled) {
  Vector variances = kOwnShare * extended_variances(map, Covariance(pooled).variances());
  for (Index a = 0; a < variances.size(); ++a) {
    if (variances[a] == 0) variances[a] = constant_variance(map.intercepts[a]);
  }
  for (const Index a : map.kept) variances[a] = 0;
  return variances;
}

void extend_covariances(const ColumnMap& map, const Vector& own, Mixture& mixture) {
  const Matrix pooled = pooled_covariance(mixture);
  for (Matrix& covariance : mixture.covariances) {
    if (mixture.model.shape == Constraint::identity) {
      covariance = Matrix::Constant(map.n_columns(), 1, covariance(0, 0));
      continue;
    }
    // Multiples of one matrix must stay so.
    const double volume = mixture.model.is_proportional() ? covariance(0, 0) / pooled(0, 0) : 1;
    if (mixture.model.is_diagonal()) {
      covariance = extended_variances(map, covariance);
    } else if (mixture.model.has_factors()) {
      const LowRank form(covariance);
      covariance =
          LowRank::stored(extended_variances(map, form.noise()), map.extend(form.loadings()));
    } else {
      const Matrix extended = map.extend(map.extend(covariance).transpose());
      covariance = 0.5 * (extended + extended.transpose());
    }
    add_to_diagonal(covariance, volume * own);
  }
}

}  // namespace

Matrix ColumnMap::extend(const Matrix& by_column) const {
  Matrix all = Matrix::Zero(n_columns(), by_column.cols());
  for (Index b = 0; b < std::ssize(kept); ++b) all.row(kept[b]) = by_column.row(b);
  for (const Slope& term : terms) all.row(term.column) += term.value * by_column.row(term.source);
  return all;
}

Matrix ColumnMap::slopes() const {
  return extend(Matrix::Identity(std::ssize(kept), std::ssize(kept)));
}

Matrix ColumnMap::drop(const Matrix& rows) const { return take_columns(rows, kept); }

Table ColumnMap::drop(Table table) const {
  if (drops_some()) table.values = drop(table.values);
  return table;
}

Matrix ColumnMap::restore(const Matrix& rows) const {
  if (!drops_some()) return rows;
  return extend(rows.transpose()).transpose().rowwise() + intercepts.transpose();
}

Mixture ColumnMap::restore(const Mixture& mixture) const {
  Mixture whole = mixture;
  if (drops_some()) {
    whole.informative_columns = kept;
    const Vector own = own_variances(*this, pooled_covariance(mixture));
    extend_covariances(*this, own, whole);
    whole.means = restore(mixture.means);
    // They serve only to impute under full covariances, which wide data cannot afford.
    if (is_elliptical(mixture) && mixture.model.is_diagonal() &&
        n_columns() <= kMostCorrelatedColumns)
      whole.slopes = slopes();
    const auto among = [&](const Vector& informative, Vector all) {
      all(kept) = informative;
      return all;
    };
    if (whole.outlier_rule) {
      whole.outlier_rule->log_widths =
          among(whole.outlier_rule->log_widths, Vector::Zero(own.size()));
    }
    if (whole.noise) {
      whole.noise->lower = among(mixture.noise->lower, minimum - own.cwiseSqrt());
      whole.noise->upper = among(mixture.noise->upper, maximum + own.cwiseSqrt());
    }
  }
  return invertible(std::move(whole));
}

double constant_variance(double value) {
  return std::max(std::pow(1e-6 * (value != 0 ? value : 1), 2), 1e-260);
}

}  // namespace mixscout
