#include "model/family.hpp"

#include "base/require.hpp"

namespace mixscout {

const FamilyRules& rules_of(Family family) {
  switch (family) {
    case Family::gaussian:
      return gaussian_rules();
    case Family::poisson:
      return poisson_rules();
    case Family::exponential:
      return exponential_rules();
    case Family::student:
      return student_rules();
    case Family::negative_binomial:
      return negative_binomial_rules();
    case Family::categorical:
      return categorical_rules();
    case Family::mixed:
      return mixed_rules();
  }
  throw std::invalid_argument("the family is unknown");
}

void FamilyRules::check_options(const MixtureOptions& options, Index /*n_columns*/) const {
  require((options.start.means.array() >= 0).all(), "means_init must not be negative");
  for (const Index j : options.fixed.means) {
    if (options.family == Family::poisson || j < 0 || j >= options.start.means.rows()) continue;
    require(options.start.means.row(j).minCoeff() > 1e-140, "a fixed mean must be positive");
  }
}

void FamilyRules::validate(const Mixture& mixture) const {
  require((mixture.means.array() > 1e-140).all(),
          "the mixture's rates must be positive and finite");
}

Density FamilyRules::layout(const Mixture& blank) const {
  Density density;
  density.values = domains(blank)[0].values;
  return density;
}

void FamilyRules::estimate(std::span<const Moments> /*moments*/, const Prior& prior,
                           Mixture& mixture) const {
  for (auto mean : mixture.means.rowwise()) mean = mean.cwiseMax(prior.floor.transpose());
}

void FamilyRules::place(Mixture& mixture, Index component, const Moments& moments,
                        const Vector& floors) const {
  mixture.means.row(component) = moments.mean.cwiseMax(floors);
}

Matrix stabilised(const Matrix& rows, const ColumnScales& scales, double (*stabilise)(double)) {
  Matrix points(rows.rows(), rows.cols());
  for (Index a = 0; a < rows.cols(); ++a) {
    const double floor = scales.floor[a];
    const double centre = stabilise(scales.centre[a] + floor);
    points.col(a) = rows.col(a).unaryExpr([&](double x) { return stabilise(x + floor) - centre; });
  }
  return points;
}

}  // namespace mixscout
