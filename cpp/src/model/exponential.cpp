#include "base/spread.hpp"
#include "model/family.hpp"

namespace mixscout {
namespace {

class Exponential final : public FamilyRules {
 public:
  [[nodiscard]] Density density(const Mixture& mixture, const Vector& /*rounding*/) const override {
    Density density;
    density.form = DensityForm::linear;
    density.factors = -mixture.means.cwiseInverse();
    density.offsets = -mixture.means.array().log().rowwise().sum();
    return density;
  }

  [[nodiscard]] bool allows_float32(const Mixture& mixture,
                                    const Density& /*density*/) const override {
    return mixture.means.minCoeff() > 1e-9 && mixture.means.maxCoeff() < 1e7;
  }

  [[nodiscard]] Vector log_peaks(const Density& density) const override {
    // Twice the mean's exponent, since the tail is long beside a Gaussian's.
    return density.offsets.array() - (2 * static_cast<double>(density.centres.cols()));
  }

  [[nodiscard]] Matrix covariance(const Mixture& mixture, Index component) const override {
    return mixture.means.row(component).cwiseAbs2().transpose();
  }

  [[nodiscard]] double fitness(const Vector& mean, const Matrix& /*covariance*/) const override {
    return -sum_of_logs(mean);
  }

  [[nodiscard]] double stabilised(double value) const override { return std::log(value); }

  void draw(const double* mean, const Matrix& factor, Random& random, double* row) const override {
    for (Index a = 0; a < factor.rows(); ++a) row[a] = mean[a] * random.exponential();
  }
};

}  // namespace

const FamilyRules& exponential_rules() {
  static const Exponential rules;
  return rules;
}

}  // namespace mixscout
