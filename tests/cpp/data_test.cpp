#include "chunked_source.hpp"
#include "made_up.hpp"

namespace mixscout::tests {

TEST_CASE("data: EM on a source equals EM in memory") {
  for (const std::string kind : kKinds) {
    CAPTURE(kind);
    const Mixture start = overlapping(kind, 3, 4);
    const Matrix x = with_missing_cells(sample(start, 1000, 1).values, 0.02);
    const MixtureOptions options = steps_from(start, 10);
    check_close(fit_mixture(ChunkedSource(x), options).mixture, fit_mixture(x, options).mixture,
                1e-9);
  }
}

TEST_CASE("data: the search on a source finds what it finds in memory") {
  for (const Index n : {600, 60'000}) {
    CAPTURE(n);
    const Matrix x = sample(separated("tied", 4, 3), n, 2).values;
    const Mixture from_chunks = fit_mixture(ChunkedSource(x)).mixture;
    const Mixture from_memory = fit_mixture(x).mixture;
    REQUIRE(from_chunks.n_components() == 4);
    check_close(from_chunks, from_memory, 1e-4);
  }
}

TEST_CASE("data: a bad value in a chunk is named by its row in the whole table") {
  Matrix x = uniform_matrix(900, 2, 1);
  x(850, 1) = kInfinity;
  CHECK(data_error_of([&] { fit_mixture(ChunkedSource(x)); }).row == 850);
}

}  // namespace mixscout::tests
