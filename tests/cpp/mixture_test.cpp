#include "made_up.hpp"
#include "slow_formulas.hpp"

namespace mixscout::tests {

TEST_CASE("mixture: draws have the weights and moments of their components") {
  constexpr Index kRows = 40'000;
  for (const std::string kind : kKinds) {
    CAPTURE(kind);
    const Mixture mixture = overlapping(kind, 2, 3);
    const Draws draws = sample(mixture, kRows, 1, on_threads(1));
    CHECK(identical(sample(mixture, kRows, 1, on_threads(3)).values, draws.values));
    for (Index j = 0; j < 2; ++j) {
      const Vector is_own = (draws.labels.array() == j).cast<double>();
      const Vector mean = draws.values.transpose().lazyProduct(is_own) / is_own.sum();
      const Matrix offsets = is_own.asDiagonal() * (draws.values.rowwise() - mean.transpose());
      const Matrix covariance = offsets.transpose().lazyProduct(offsets) / is_own.sum();
      const double scale = mixture.covariance(j).maxCoeff();
      CHECK(error(is_own.mean(), mixture.weights[j]) < 0.01);
      CHECK(error(mean, mixture.means.row(j).transpose()) < 0.03);
      CHECK(error(covariance / scale, mixture.covariance(j) / scale) < 0.08);
    }
  }
}

TEST_CASE("mixture: the joint density is the marginal times the conditional") {
  for (const std::string kind : {"full", "tied", "diag"}) {
    CAPTURE(kind);
    const Mixture mixture = overlapping(kind, 3, 4);
    const auto log_density = [](const Mixture& model, const Matrix& row) {
      return slow::Posterior(model, row).log_densities[0];
    };
    const double given = log_density(marginal(mixture, {3, 1}), Matrix{{6, 4}});
    const double rest = log_density(condition(mixture, {3, 1}, Vector{{6, 4}}), Matrix{{3, 5}});
    CHECK(error(given, log_density(mixture, Matrix{{kNaN, 4, kNaN, 6}})) < 1e-12);
    CHECK(error(given + rest, log_density(mixture, Matrix{{3, 4, 5, 6}})) < 1e-12);
  }
}

TEST_CASE("mixture: precision_cholesky inverts the covariance") {
  const Mixture mixture = overlapping("full", 2, 5);
  const Matrix factor = mixture.precision_cholesky(1);
  const Matrix precision = factor.lazyProduct(factor.transpose());
  CHECK(factor.isUpperTriangular());
  CHECK(error(precision.lazyProduct(mixture.covariance(1)), Matrix::Identity(5, 5)) < 1e-12);
}

TEST_CASE("mixture: inconsistent fields and bad arguments are refused") {
  Mixture mixture = overlapping("full", 2, 3);
  CHECK_NOTHROW(mixture.validate());
  CHECK_REFUSED(mixture.covariance(2), "no component 2");
  CHECK_REFUSED(marginal(mixture, {0, 3}), "column");
  CHECK_REFUSED(marginal(mixture, {1, 1}), "column");
  CHECK_REFUSED(condition(mixture, {0, 1}, Vector::Zero(1)), "value");
  CHECK_THROWS_AS(sample(mixture, -1, 0), std::invalid_argument);
  const char* words = "";
  SUBCASE("weights") {
    mixture.weights[0] += 0.5;
    words = "sum to 1";
  }
  SUBCASE("means") {
    mixture.means(1, 1) = kNaN;
    words = "not finite";
  }
  SUBCASE("a covariance") {
    mixture.covariances[1](2, 2) = -1;
    words = "positive definite";
  }
  SUBCASE("the model") {
    mixture.model = CovarianceModel::parse("tied");
    words = "does not fit model EEE";
  }
  CHECK_REFUSED(mixture.validate(), words);
  CHECK_REFUSED(sample(mixture, 1, 0), words);
}

}  // namespace mixscout::tests
