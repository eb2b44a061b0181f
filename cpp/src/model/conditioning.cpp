#include <algorithm>

#include "base/covariance.hpp"
#include "base/low_rank.hpp"
#include "base/require.hpp"
#include "mixscout/predictor.hpp"
#include "model/family.hpp"

namespace mixscout {
namespace {

/// Checks `columns`, and returns the others.
std::vector<Index> other_columns(const Mixture& mixture, const std::vector<Index>& columns) {
  std::vector<Index> others = first_indices(mixture.n_columns());
  require(!columns.empty(), "columns is empty");
  for (const Index column : columns) {
    require(std::erase(others, column) == 1, "column ", column,
            " is repeated, or is not one of the ", mixture.n_columns(), " columns");
  }
  return others;
}

/// Only some constraints survive when columns are dropped or fixed.
CovarianceModel loosened(CovarianceModel model) {
  if (model.is_proportional() || model.has_factors()) return model;
  return CovarianceModel::parse(model.is_diagonal() ? "VVI" : "VVV");
}

Matrix cross_covariance(const Matrix& covariance, const std::vector<Index>& rows,
                        const std::vector<Index>& columns) {
  return take_columns(take_rows(covariance, rows), columns);
}

/// Given some columns the factors have another mean and covariance, and the noise stays. Returns
/// the squared distance of `gap`, which is those columns less their means.
double condition_factors(const Matrix& given, const Matrix& gap, Index component, Mixture& rest) {
  const LowRank::Inverse inverse = LowRank(given).inverse();
  const Matrix along = product(inverse.projection, gap.transpose());
  const LowRank own(rest.covariances[component]);
  const Matrix loadings = product(own.loadings(), inverse.posterior.transpose());
  rest.means.row(component) += product(loadings, along).transpose();
  rest.covariances[component] = LowRank::stored(own.noise(), loadings);
  return std::max(0.0,
                  gap.row(0).cwiseAbs2().dot(given.col(0).cwiseInverse()) - along.squaredNorm());
}

}  // namespace

Mixture marginal(const Mixture& mixture, const std::vector<Index>& columns) {
  mixture.validate();
  other_columns(mixture, columns);
  Mixture part = restricted(mixture, columns);
  part.model = loosened(mixture.model);
  return part;
}

Mixture condition(const Mixture& mixture, const std::vector<Index>& columns, const Vector& values) {
  const Mixture given = marginal(mixture, columns);
  const std::vector<Index> others = other_columns(mixture, columns);
  require(!others.empty(), "conditioning on every column leaves none");
  require(values.size() == std::ssize(columns) && values.allFinite(),
          "values must hold one finite number for each of the ", columns.size(), " columns");
  const Index k = mixture.n_components();
  const Matrix row = values.transpose();
  const Matrix posterior = Predictor(given).predict_proba(row);

  Mixture rest = marginal(mixture, others);
  rest.equal_weights = false;
  rest.weights = posterior.row(0).head(k).cwiseMax(1e-300);
  if (rest.noise) rest.noise->weight = posterior(0, k);
  if (given.covariances.empty() || rest.covariances.empty()) return rest;
  Vector distances(k);
  for (Index j = 0; j < k; ++j) {
    if (mixture.model.has_factors()) {
      distances[j] = condition_factors(given.covariances[j], row - given.means.row(j), j, rest);
      continue;
    }
    const Matrix whitener = Covariance(given.covariances[j]).whitener();
    const Matrix whitened = Factor(whitener).apply(row - given.means.row(j));
    distances[j] = whitened.squaredNorm();
    if (mixture.model.is_diagonal()) continue;
    const Matrix loadings = whitener * cross_covariance(mixture.covariances[j], columns, others);
    rest.means.row(j) += whitened * loadings;
    rest.covariances[j] -= loadings.transpose() * loadings;
  }
  rules_of(mixture.family).finish_conditioning(rest, distances, std::ssize(columns));
  return rest;
}

}  // namespace mixscout
