#include "made_up.hpp"

namespace mixscout::tests {

TEST_CASE("online: one pass over chunks comes close to the batch fit, in every family") {
  for (const std::string kind : kKinds) {
    CAPTURE(kind);
    const Mixture truth = separated(kind, 3, 3);
    const Matrix x = sample(truth, 12'000, 1).values;
    Stream stream;
    stream.options.family = truth.family;
    for (Index begin = 0; begin < x.rows(); begin += 1000) {
      stream = partial_fit(stream, x.middleRows(begin, 1000));
    }
    CHECK_NOTHROW(stream.validate());
    CHECK(stream.n_rows == x.rows());
    CHECK(stream.summary.mixture.n_components() == 3);
    const Score batch = Predictor(fit_mixture(x, steps_from(truth, 5)).mixture).score(x);
    const Score online = Predictor(stream.summary.mixture).score(x);
    CHECK(std::abs(online.log_likelihood - batch.log_likelihood) / batch.weight < 0.01);
  }
}

TEST_CASE("online: a bad chunk or an inconsistent stream is refused") {
  Matrix x = sample(separated("tied", 2, 2), 200, 2).values;
  Stream stream = partial_fit({}, x);
  CHECK_REFUSED(partial_fit(stream, x.leftCols(1)), "columns");
  Stream broken = stream;
  broken.statistics.components.pop_back();
  CHECK_THROWS_AS(partial_fit(broken, x), std::invalid_argument);
  x(5, 1) = kInfinity;
  CHECK(data_error_of([&] { partial_fit(stream, x); }).column == 1);
}

}  // namespace mixscout::tests
