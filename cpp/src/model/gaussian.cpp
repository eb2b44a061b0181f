#include "model/gaussian.hpp"

#include "base/covariance.hpp"
#include "base/low_rank.hpp"
#include "base/require.hpp"
#include "mixscout/limits.hpp"
#include "model/factors.hpp"

namespace mixscout {
namespace {

/// Whether rounding to float32 moves a whitened row by at most about 1e-5. `reach` is how far the
/// component is from the point that rows are centred on.
bool suits_float32(const Matrix& whitener, const Vector& deviations, const Vector& mean,
                   const Vector& reach) {
  const Vector errors = deviations + reach + (0.03 * mean.cwiseAbs());
  const double worst = Factor(whitener).worst_error(errors);
  return worst < 100 && deviations.minCoeff() > 1e-6 && errors.maxCoeff() < 1e7;
}

/// Whether the means are near enough together to be whitened about one origin, with digits left.
bool share_an_origin(const Mixture& mixture) {
  constexpr double kMostDeviations = 1e6;
  const Vector reach = mixture.means.colwise().maxCoeff() - mixture.means.colwise().minCoeff();
  return std::ranges::all_of(mixture.covariances, [&](const Matrix& covariance) {
    return (reach.array().square() <=
            kMostDeviations * kMostDeviations * covariance.diagonal().array())
        .all();
  });
}

void validate_factors(const Mixture& mixture) {
  const Index d = mixture.n_columns();
  const Index rank = mixture.model.n_factors;
  for (Index j = 0; j < mixture.n_components(); ++j) {
    const Matrix& covariance = mixture.covariances[j];
    require(rank > 0 && covariance.rows() == d &&
                covariance.cols() == LowRank::n_stored_columns(d, rank),
            "covariance ", j, " has the wrong shape for model ", mixture.model.code());
    const Vector variances = LowRank(covariance).variances();
    require(is_moderate(variances, 1e8 * kMaxMagnitude * kMaxMagnitude) &&
                Covariance(covariance).is_positive_definite() &&
                (covariance.col(0).array() > kLeastNoiseShare * variances.array()).all(),
            "covariance ", j, " is not finite and positive definite");
    require(!mixture.model.is_shared() || covariance == mixture.covariances[0], "covariance ", j,
            " does not fit model ", mixture.model.code());
  }
}

Mixture with_full_covariances(Mixture mixture) {
  mixture.model = CovarianceModel::parse(mixture.model.is_shared() ? "EEE" : "VVV");
  for (Matrix& covariance : mixture.covariances) covariance = Covariance(covariance).dense();
  return mixture;
}

}  // namespace

void Gaussian::validate(const Mixture& mixture) const {
  const Index d = mixture.n_columns();
  (void)CovarianceModel::parse(mixture.model.code());
  require(std::ssize(mixture.covariances) == mixture.n_components(),
          "the mixture needs one covariance for each component");
  check_matrix_limit(mixture.n_components(), d, mixture.model);
  if (mixture.model.has_factors()) {
    validate_factors(mixture);
    return;
  }
  const Matrix& first = mixture.covariances[0];
  for (Index j = 0; j < mixture.n_components(); ++j) {
    const Matrix& covariance = mixture.covariances[j];
    require(Covariance(covariance).has_shape(form_of(mixture.model), d), "covariance ", j,
            " has the wrong shape for model ", mixture.model.code());
    require(is_moderate(covariance, 1e8 * kMaxMagnitude * kMaxMagnitude) &&
                Covariance(covariance).is_positive_definite(),
            "covariance ", j, " is not finite and positive definite");
    const Vector deviations = Covariance(covariance).variances().cwiseSqrt();
    const Matrix slack = Covariance(covariance).is_diagonal()
                             ? Matrix(1e-6 * covariance)
                             : Matrix(1e-6 * deviations * deviations.transpose());
    const auto is_near = [&](const Matrix& other) {
      return ((covariance - other).array().abs() <= slack.array()).all();
    };
    require(Covariance(covariance).is_diagonal() || is_near(covariance.transpose()), "covariance ",
            j, " is not symmetric");
    require(!mixture.model.is_proportional() || is_near(covariance(0, 0) / first(0, 0) * first),
            "covariance ", j, " does not fit model ", mixture.model.code());
  }
}

Density Gaussian::quadratic_density(const Mixture& mixture, const Vector& rounding,
                                    Vector* added_distances) {
  const Index k = mixture.n_components();
  const Index d = mixture.n_columns();
  if (is_sketched(mixture.model, d)) return low_rank_density(mixture, rounding, added_distances);
  if (mixture.model.has_factors())
    return quadratic_density(with_full_covariances(mixture), rounding, added_distances);
  const bool diagonal = Covariance(mixture.covariances[0]).is_diagonal();
  const bool proportional =
      mixture.model.is_proportional() && k > 1 && (diagonal || share_an_origin(mixture));
  Density density;
  density.form = diagonal       ? DensityForm::diagonal
                 : proportional ? DensityForm::shared
                                : DensityForm::full;
  density.offsets.resize(k);
  density.factors.resize(diagonal ? k : (proportional ? d : k * d), d);
  if (density.form == DensityForm::shared) {
    density.origin = mixture.means.colwise().mean();
    density.scales.resize(k);
  }
  Matrix whitener;
  double log_root = 0;  // Of the precision's determinant.
  double blur = 0;
  for (Index j = 0; j < k; ++j) {
    const Matrix& covariance = mixture.covariances[j];
    if (j == 0 || !proportional) {
      whitener = Covariance(covariance).whitener();
      log_root = sum_of_logs(Factor(whitener).diagonal());
      if (rounding.size() > 0) blur = Factor(whitener).mean_square(rounding);
      if (!diagonal) density.factors.middleRows(j * d, d) = whitener;
    }
    const double scale = proportional ? mixture.covariances[0](0, 0) / covariance(0, 0) : 1;
    if (added_distances != nullptr) (*added_distances)[j] = scale * blur;
    density.offsets[j] = log_root - (added_distances != nullptr ? 0 : 0.5 * scale * blur) +
                         (0.5 * static_cast<double>(d) * std::log(scale / (2 * std::numbers::pi)));
    if (diagonal) density.factors.row(j) = std::sqrt(scale) * whitener.col(0);
    if (density.form == DensityForm::shared) density.scales[j] = scale;
  }
  return density;
}

bool Gaussian::allows_float32(const Mixture& mixture, const Density& density) const {
  if (density.is_sketched) return false;
  const Index d = mixture.n_columns();
  for (Index j = 0; j < mixture.n_components(); ++j) {
    const Vector mean = mixture.means.row(j);
    Vector reach = Vector::Zero(d);
    Matrix whitener;
    if (density.form == DensityForm::diagonal) {
      whitener = density.factors.row(j).transpose();
    } else if (density.form == DensityForm::full) {
      whitener = density.factors.middleRows(j * d, d);
    } else {
      whitener = std::sqrt(density.scales[j]) * density.factors;
      reach = (mean - density.origin).cwiseAbs();
    }
    if (!suits_float32(whitener, Covariance(mixture.covariances[j]).variances().cwiseSqrt(), mean,
                       reach)) {
      return false;
    }
  }
  return true;
}

void Gaussian::estimate(std::span<const Moments> moments, const Prior& prior,
                        Mixture& mixture) const {
  mixture.covariances = estimate_covariances(mixture.model, moments, prior, mixture.covariances);
}

double Gaussian::own_log_density(const Mixture& /*mixture*/, const Moments& moments) const {
  return -0.5 * Covariance(moments.scatter).log_determinant();
}

Matrix Gaussian::embedded(const Mixture& /*blank*/, const Matrix& rows,
                          const ColumnScales& scales) const {
  return (rows.rowwise() - scales.centre.transpose()) * scales.scale.cwiseInverse().asDiagonal();
}

Sampler Gaussian::sampler(const Mixture& mixture) const {
  return [&, factors = cholesky_factors(mixture)](Index j, Random& random, double* row) {
    draw(&mixture.means(j, 0), factors[j], 1, random, row);
  };
}

std::vector<Matrix> Gaussian::cholesky_factors(const Mixture& mixture) {
  std::vector<Matrix> factors;
  factors.reserve(mixture.covariances.size());
  for (const Matrix& covariance : mixture.covariances) {
    factors.push_back(mixture.model.has_factors() ? covariance : Covariance(covariance).cholesky());
    if (mixture.model.has_factors()) factors.back().col(0) = covariance.col(0).cwiseSqrt();
  }
  return factors;
}

void Gaussian::draw(const double* mean, const Matrix& factor, double stretch, Random& random,
                    double* row) const {
  const Index d = factor.rows();
  for (Index a = 0; a < d; ++a) row[a] = stretch * normal_(random);
  if (Covariance(factor).form() == Covariance::Form::low_rank) {
    const LowRank root(factor);
    Vector scores(root.rank());
    for (double& score : scores) score = stretch * normal_(random);
    for (Index a = 0; a < d; ++a)
      row[a] = mean[a] + (factor(a, 0) * row[a]) + root.loadings().row(a).dot(scores);
    return;
  }
  // From the last column back, as each needs the normal draws before it.
  for (Index a = d - 1; a >= 0; --a) {
    row[a] = mean[a] + (Factor(factor).is_diagonal()
                            ? factor(a, 0) * row[a]
                            : factor.row(a).head(a + 1).dot(Eigen::Map<const Vector>(row, a + 1)));
  }
}

const FamilyRules& gaussian_rules() {
  static const Gaussian rules;
  return rules;
}

}  // namespace mixscout
