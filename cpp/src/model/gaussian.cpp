#include <numbers>

#include "base/spread.hpp"
#include "base/ziggurat.hpp"
#include "model/family.hpp"

namespace mixscout {
namespace {

/// Whether rounding to float32 moves a whitened row by at most about 1e-5. `reach` is how far the
/// component is from the point that rows are centred on.
bool suits_float32(const Matrix& whitener, const Vector& deviations, const Vector& mean,
                   const Vector& reach) {
  const Vector errors = deviations + reach + (0.03 * mean.cwiseAbs());
  const double worst = is_diagonal(whitener) ? whitener.col(0).cwiseProduct(errors).maxCoeff()
                                             : whitener.cwiseAbs().lazyProduct(errors).maxCoeff();
  return worst < 100 && deviations.minCoeff() > 1e-6 && errors.maxCoeff() < 1e7;
}

class Gaussian final : public FamilyRules {
 public:
  [[nodiscard]] MomentOrder order(CovarianceModel model) const override {
    return model.is_diagonal() ? MomentOrder::diagonal : MomentOrder::full;
  }

  void estimate(std::span<const Moments> moments, const Prior& prior,
                Mixture& mixture) const override {
    mixture.covariances = estimate_covariances(mixture.model, moments, prior, mixture.covariances);
  }

  [[nodiscard]] Density density(const Mixture& mixture, const Vector& rounding) const override {
    const Index k = mixture.n_components();
    const Index d = mixture.n_columns();
    const bool diagonal = is_diagonal(mixture.covariances[0]);
    const bool proportional = mixture.model.is_proportional() && k > 1;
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
        whitener = inverse_factor(cholesky(covariance));
        log_root = sum_of_logs(diagonal_of(whitener));
        if (rounding.size() > 0) {
          blur = diagonal ? whitener.col(0).cwiseAbs2().dot(rounding)
                          : whitener.cwiseAbs2().lazyProduct(rounding).sum();
        }
        if (!diagonal) density.factors.middleRows(j * d, d) = whitener;
      }
      const double scale = proportional ? mixture.covariances[0](0, 0) / covariance(0, 0) : 1;
      density.offsets[j] =
          log_root - (0.5 * scale * blur) +
          (0.5 * static_cast<double>(d) * std::log(scale / (2 * std::numbers::pi)));
      if (diagonal) density.factors.row(j) = std::sqrt(scale) * whitener.col(0);
      if (density.form == DensityForm::shared) density.scales[j] = scale;
    }
    return density;
  }

  [[nodiscard]] bool allows_float32(const Mixture& mixture, const Density& density) const override {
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
      if (!suits_float32(whitener, diagonal_of(mixture.covariances[j]).cwiseSqrt(), mean, reach)) {
        return false;
      }
    }
    return true;
  }

  [[nodiscard]] Vector log_peaks(const Density& density) const override { return density.offsets; }

  [[nodiscard]] Matrix covariance(const Mixture& mixture, Index component) const override {
    return mixture.covariances[component];
  }

  [[nodiscard]] double fitness(const Vector& /*mean*/, const Matrix& covariance) const override {
    return -0.5 * log_determinant(covariance);
  }

  void draw(const double* mean, const Matrix& factor, Random& random, double* row) const override {
    const Index d = factor.rows();
    for (Index a = 0; a < d; ++a) row[a] = normal_(random);
    // From the last column back, as each needs the normal draws before it.
    for (Index a = d - 1; a >= 0; --a) {
      row[a] =
          mean[a] + (is_diagonal(factor)
                         ? factor(a, 0) * row[a]
                         : factor.row(a).head(a + 1).dot(Eigen::Map<const Vector>(row, a + 1)));
    }
  }

 private:
  Ziggurat normal_;
};

}  // namespace

const FamilyRules& gaussian_rules() {
  static const Gaussian rules;
  return rules;
}

}  // namespace mixscout
