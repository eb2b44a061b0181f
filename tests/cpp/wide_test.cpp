#include "base/covariance.hpp"
#include "base/low_rank.hpp"
#include "made_up.hpp"

namespace mixscout::tests {
namespace {

Mixture with_factors(const std::string& code, Index k, Index d) {
  Mixture mixture;
  mixture.model = CovarianceModel::parse(code);
  mixture.weights = Vector::Constant(k, 1 / static_cast<double>(k));
  mixture.means = 12 * uniform_matrix(k, d, 1);
  for (Index j = 0; j < k; ++j) {
    const Index seed = mixture.model.is_shared() ? 0 : 2 * j;
    mixture.covariances.push_back(
        LowRank::stored(uniform_matrix(d, 1, seed + 2).array().abs() + 0.5,
                        4 * (uniform_matrix(d, mixture.model.n_factors, seed + 3).array() - 0.5)));
  }
  return mixture;
}

}  // namespace

TEST_CASE("wide: factors predict as their full matrices do, with and without gaps") {
  for (const char* code : {"VVV+1", "VVV+9", "EEE+26"}) {
    const Mixture mixture = with_factors(code, 3, 67);
    Mixture full = mixture;
    full.model = {};
    for (Matrix& covariance : full.covariances) covariance = Covariance(covariance).dense();
    for (const double share : {0.0, 0.4}) {
      const Matrix x = with_missing_cells(sample(mixture, 141, 0).values, share);
      CHECK(Predictor(mixture).score_samples(x).isApprox(Predictor(full).score_samples(x), 1e-10));
      CHECK(Predictor(mixture).impute(x).isApprox(Predictor(full).impute(x), 1e-9));
    }
  }
}

TEST_CASE("wide: default fits find the components and their rank") {
  const Draws draws = sample(with_factors("VVV+2", 3, 131), 450, 0);
  for (const double share : {0.0, 0.1}) {
    const Matrix x = with_missing_cells(draws.values, share);
    const Mixture found = fit_mixture(x).mixture;
    CHECK(found.n_components() == 3);
    CHECK(found.model.n_factors == 2);
    CHECK(fit_clustering(x).n_clusters == 3);

    Labels labels = draws.labels;
    labels.tail(400).setConstant(kNoLabel);
    Samples rows(x);
    rows.labels = {labels.data(), labels.data() + labels.size()};
    CHECK(Classifier(fit_classifier(rows)).predict(x) == draws.labels);
  }
}

}  // namespace mixscout::tests
