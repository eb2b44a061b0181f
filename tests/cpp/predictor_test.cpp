#include <thread>

#include "made_up.hpp"
#include "slow_formulas.hpp"

namespace mixscout::tests {

TEST_CASE("predictor: every call equals the slow formulas, with and without missing cells") {
  for (const std::string kind : kKinds) {
    for (const Shape& shape :
         std::vector<Shape>{{1, 3, 2}, {5, 1, 1}, {67, 2, 19}, {131, 7, 3}, {40, 18, 4}}) {
      for (const double missing : {0.0, 0.3}) {
        const auto [n, d, k] = shape;
        INFO(kind, " n=", shape.n, " d=", shape.d, " k=", shape.k, " missing=", missing);
        const Mixture mixture = overlapping(kind, k, d);
        const Matrix x = with_missing_cells(sample(mixture, n, 1).values, missing);
        const slow::Posterior expected(mixture, x);
        const Predictor predictor(mixture);
        CHECK(identical(predictor.predict(x), expected.winners));
        CHECK(error(predictor.predict_proba(x), expected.probabilities) < 1e-11);
        CHECK(error(predictor.score_samples(x), expected.log_densities) < 1e-11);
        CHECK(error(predictor.score(x).log_likelihood, expected.log_densities.sum()) < 1e-11);
        CHECK(error(predictor.impute(x), expected.imputed()) < 1e-10);
      }
    }
  }
}

TEST_CASE("predictor: a group's probability is the sum over its components") {
  const Mixture mixture = overlapping("full", 3, 2);
  const Matrix x = sample(mixture, 99, 2).values;
  const Matrix parts = slow::Posterior(mixture, x).probabilities;
  Matrix expected(99, 2);
  expected << parts.col(1), parts.col(0) + parts.col(2);
  const Predictor predictor(mixture, {Labels{{1, 0, 1}}, {}});
  CHECK(error(predictor.predict_proba(x), expected) < 1e-12);
  const Labels winners = (expected.col(1).array() > 0.5).cast<std::int64_t>();
  CHECK(identical(predictor.predict(x), winners));
}

TEST_CASE("predictor: a far row falls to the noise, and has finite results without it") {
  Mixture mixture = overlapping("full", 2, 2);
  const Matrix far{{1e6, -1e6}};
  CHECK(error(Predictor(mixture).predict_proba(far).sum(), 1) < 1e-12);
  mixture.weights *= 0.9;
  mixture.noise = {0.1, Vector{{0, 0}}, Vector{{10, 20}}};
  CHECK(Predictor(mixture).predict(far)[0] == kNoLabel);
  CHECK(error(Predictor(mixture).score_samples(far)[0], std::log(0.1 / 200)) < 1e-12);
}

TEST_CASE("predictor: no rows give empty results") {
  const Predictor predictor(overlapping("full", 2, 3));
  const Matrix none(0, 3);
  CHECK(predictor.predict(none).size() == 0);
  CHECK(predictor.predict_proba(none).cols() == 2);
  CHECK(predictor.score(none).weight == 0);
}

TEST_CASE("predictor: threads may share one from its first call") {
  const Mixture mixture = overlapping("full", 4, 3);
  const Matrix x = with_missing_cells(sample(mixture, 2000, 3).values, 0.1);
  const Predictor shared(mixture);
  std::array<Matrix, 4> results;
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (Matrix& result : results) threads.emplace_back([&] { result = shared.predict_proba(x); });
  for (std::thread& thread : threads) thread.join();
  for (const Matrix& result : results)
    CHECK(identical(result, Predictor(mixture).predict_proba(x)));
}

TEST_CASE("predictor: bad arguments are refused") {
  const Mixture mixture = overlapping("poisson", 2, 2);
  const Predictor predictor(mixture);
  CHECK_REFUSED(Predictor(Mixture{}), "no components");
  CHECK_REFUSED(Predictor(mixture, {Labels{{0, 2}}, {}}), "grouping");
  CHECK_REFUSED(predictor.predict(Matrix::Ones(2, 3).eval()), "columns");
  CHECK_REFUSED(predictor.predict(Matrix{{1, 2}, {3, -4}}), "row 1, column 1");
  CHECK_REFUSED(predictor.score_samples(Matrix{{1, 2.5}}), "fractional");
}

}  // namespace mixscout::tests
