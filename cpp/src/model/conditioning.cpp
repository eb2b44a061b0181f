#include <algorithm>

#include "base/covariance.hpp"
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
  if (model.is_proportional()) return model;
  return CovarianceModel::parse(model.is_diagonal() ? "VVI" : "VVV");
}

Matrix cross_covariance(const Matrix& covariance, const std::vector<Index>& rows,
                        const std::vector<Index>& columns) {
  return take_columns(take_rows(covariance, rows), columns);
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
