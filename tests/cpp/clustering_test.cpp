#include "chunked_source.hpp"
#include "made_up.hpp"

namespace mixscout::tests {
namespace {

/// Two skewed groups, each a sum of three exponentials in every column.
Draws skewed_groups() {
  Draws draws{Matrix::Zero(2000, 2), Labels::Zero(2000)};
  for (int term = 0; term < 3; ++term) {
    draws.values.array() -= (1 - uniform_matrix(2000, 2, term).array()).log();
  }
  draws.values.bottomRows(800).array() += 25;
  draws.labels.tail(800).setOnes();
  return draws;
}

}  // namespace

TEST_CASE("clustering: a skewed group takes several components and is one cluster") {
  const Draws draws = skewed_groups();
  const ChunkedSource source(draws.values);
  for (const Data& data : {Data(draws.values), Data(source)}) {
    const ClusteringSummary fit = fit_clustering(data);
    CHECK(fit.mixture.mixture.n_components() > 2);
    CHECK(fit.n_clusters == 2);
    CHECK(identical(fit.solutions.at(0).groups, fit.grouping.groups));
    const Predictor predictor(fit.mixture.mixture, fit.grouping);
    CHECK(agreement(predictor.predict(draws.values), draws.labels) == 1);
  }
}

TEST_CASE("clustering: a given number of clusters is kept, with the same bits on any threads") {
  const Matrix x = sample(separated("tied", 3, 2), 600, 1).values;
  ClusteringOptions options;
  for (const Index n_clusters : {1, 2, 4}) {
    options.n_clusters = n_clusters;
    const ClusteringSummary one = fit_clustering(x, options, on_threads(1));
    const ClusteringSummary many = fit_clustering(x, options, on_threads(3));
    CHECK(one.grouping.groups.maxCoeff() + 1 == n_clusters);
    CHECK(identical(many.grouping.groups, one.grouping.groups));
    check_close(many.mixture.mixture, one.mixture.mixture, 0);
  }
  options.n_clusters = 0;
  CHECK_REFUSED(fit_clustering(x, options), "n_clusters");
}

}  // namespace mixscout::tests
