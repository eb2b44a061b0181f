#include "model/mixture_density.hpp"

#include <algorithm>
#include <utility>

#include "base/covariance.hpp"
#include "model/factors.hpp"
#include "model/family.hpp"

namespace mixscout {
namespace {

/// The places among Mixture::probabilities of the levels of these columns.
std::vector<Index> levels_of(const Mixture& mixture, const std::vector<Index>& columns) {
  std::vector<Index> first{0};
  for (const Column& column : mixture.columns) first.push_back(first.back() + column.n_levels);
  std::vector<Index> levels;
  for (const Index a : columns) {
    for (Index level = first[a]; level < first[a + 1]; ++level) levels.push_back(level);
  }
  return levels;
}

Matrix pooled_factors(const Mixture& mixture) {
  if (mixture.model.is_shared()) return mixture.covariances[0];
  const auto form = is_sketched(mixture.model, mixture.n_columns()) ? Covariance::Form::diagonal
                                                                    : Covariance::Form::full;
  Matrix sum = Covariance::zero(form, mixture.n_columns());
  for (Index j = 0; j < mixture.n_components(); ++j)
    sum += mixture.weights[j] * Covariance(mixture.covariances[j]).in_form(form);
  return sum / mixture.weights.sum();
}

}  // namespace

Density density_of(const Mixture& mixture, const Vector& rounding) {
  Density density = rules_of(mixture.family).density(mixture, rounding);
  density.centres = mixture.means;
  density.offsets.array() += mixture.weights.array().max(1e-300).log();
  density.classes = mixture.classes;
  if (mixture.noise) {
    density.background = Background::noise;
    density.log_widths = (mixture.noise->upper - mixture.noise->lower).array().log();
    density.background_log_density =
        std::log(std::max(mixture.noise->weight, 1e-300)) - density.log_widths.sum();
  } else if (mixture.outlier_rule) {
    density.background = Background::outliers;
    density.log_widths = mixture.outlier_rule->log_widths;
    density.background_log_density = mixture.outlier_rule->log_density;
  }
  return density;
}

Mixture restricted(const Mixture& mixture, const std::vector<Index>& columns) {
  Mixture part = mixture;
  if (mixture.n_components() > 0) part.means = take_columns(mixture.means, columns);
  if (mixture.dispersions.size() > 0) part.dispersions = take_columns(mixture.dispersions, columns);
  if (!mixture.columns.empty()) {
    part.columns.clear();
    for (const Index a : columns) part.columns.push_back(mixture.columns[a]);
    if (mixture.probabilities.size() > 0) {
      part.probabilities = take_columns(mixture.probabilities, levels_of(mixture, columns));
    }
    if (!has_covariances(part)) part.covariances.clear();
  }
  for (Matrix& covariance : part.covariances)
    covariance = Covariance(covariance).restricted(columns);
  if (part.noise) {
    part.noise->lower = take(mixture.noise->lower, columns);
    part.noise->upper = take(mixture.noise->upper, columns);
  }
  part.outlier_rule.reset();
  part.known.clear();
  part.informative_columns.clear();
  part.slopes = {};
  return part;
}

Mixture with_relations(Mixture mixture) {
  const Matrix slopes = std::exchange(mixture.slopes, {});
  if (slopes.size() == 0 || !mixture.model.is_diagonal()) return mixture;
  const std::vector<Index>& sources = mixture.informative_columns;
  for (Matrix& covariance : mixture.covariances) {
    const Vector variances = Covariance(covariance).variances();
    const Matrix loadings = slopes * take(variances, sources).cwiseSqrt().asDiagonal();
    const Vector explained = loadings.rowwise().squaredNorm();
    Vector own = (explained.array() > 0).select(kOwnShare * explained, variances);
    own(sources).setZero();
    covariance = loadings * loadings.transpose();
    add_to_diagonal(covariance, own);
  }
  mixture.model = CovarianceModel::parse("VVV");
  return mixture;
}

Mixture invertible(Mixture mixture) {
  if (std::ranges::all_of(mixture.covariances, [](const Matrix& covariance) {
        return Covariance(covariance).is_positive_definite();
      }))
    return mixture;
  for (Matrix& covariance : mixture.covariances) {
    if (!mixture.model.is_proportional() && Covariance(covariance).is_positive_definite()) continue;
    covariance = Factor(Covariance(covariance).cholesky()).squared();
    add_to_diagonal(covariance, 1e-11 * Covariance(covariance).variances());
  }
  return mixture;
}

Density euclidean_density(Matrix centres) {
  Density density;
  density.form = DensityForm::diagonal;
  density.offsets = Vector::Zero(centres.rows());
  density.factors = Matrix::Ones(centres.rows(), centres.cols());
  density.centres = std::move(centres);
  return density;
}

Matrix pooled_covariance(const Mixture& mixture) {
  const FamilyRules& rules = rules_of(mixture.family);
  if (mixture.model.has_factors()) return pooled_factors(mixture);
  Matrix sum = mixture.weights[0] * rules.covariance(mixture, 0);
  for (Index j = 1; j < mixture.n_components(); ++j) {
    sum += mixture.weights[j] * rules.covariance(mixture, j);
  }
  return sum / mixture.weights.sum();
}

Mixture with_components(const Mixture& mixture, const std::vector<Index>& components) {
  Mixture chosen = mixture;
  chosen.weights = take(mixture.weights, components);
  chosen.means = take_rows(mixture.means, components);
  if (!mixture.covariances.empty()) {
    chosen.covariances.clear();
    for (const Index j : components) chosen.covariances.push_back(mixture.covariances[j]);
  }
  if (mixture.degrees_of_freedom.size() > 0) {
    chosen.degrees_of_freedom = take(mixture.degrees_of_freedom, components);
  }
  if (mixture.probabilities.size() > 0) {
    chosen.probabilities = take_rows(mixture.probabilities, components);
  }
  if (mixture.dispersions.size() > 0)
    chosen.dispersions = take_rows(mixture.dispersions, components);
  if (mixture.classes.size() > 0) chosen.classes = mixture.classes(components);
  return chosen;
}

}  // namespace mixscout
