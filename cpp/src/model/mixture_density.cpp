#include "model/mixture_density.hpp"

#include "base/spread.hpp"
#include "model/family.hpp"

namespace mixscout {

Density density_of(const Mixture& mixture, const Vector& rounding) {
  Density density = rules_of(mixture.family).density(mixture, rounding);
  density.family = mixture.family;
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
  for (Matrix& covariance : part.covariances) covariance = restricted(covariance, columns);
  if (part.noise) {
    part.noise->lower = take(mixture.noise->lower, columns);
    part.noise->upper = take(mixture.noise->upper, columns);
  }
  part.outlier_rule.reset();
  part.informative_columns.clear();
  return part;
}

Matrix pooled_covariance(const Mixture& mixture) {
  const FamilyRules& rules = rules_of(mixture.family);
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
  if (mixture.classes.size() > 0) chosen.classes = mixture.classes(components);
  return chosen;
}

}  // namespace mixscout
