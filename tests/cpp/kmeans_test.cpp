#include "chunked_source.hpp"
#include "made_up.hpp"
#include "slow_formulas.hpp"

namespace mixscout::tests {
namespace {

std::vector<KMeansOptions> six_variants() {
  std::vector<KMeansOptions> variants;
  for (const Metric metric :
       {Metric::mahalanobis, Metric::weighted_euclidean, Metric::weighted_cityblock}) {
    for (const bool per_cluster : {false, true}) {
      KMeansOptions& options = variants.emplace_back();
      options.n_clusters = 3;
      options.metric = metric;
      options.per_cluster = per_cluster;
    }
  }
  return variants;
}

double slow_cost(Metric metric, const Matrix& weights, const Vector& offset) {
  if (metric == Metric::mahalanobis) return offset.dot(weights.lazyProduct(offset));
  const Vector terms = offset.array().abs().pow(metric == Metric::weighted_euclidean ? 2 : 1);
  return terms.dot(weights.col(0));
}

}  // namespace

TEST_CASE("kmeans: J never rises, metrics have determinant 1, and costs follow the formulas") {
  const Matrix x = sample(overlapping("full", 3, 5), 203, 1).values;
  for (KMeansOptions options : six_variants()) {
    INFO("metric=", options.metric, " per_cluster=", options.per_cluster);
    options.init = x.topRows(3);
    options.tol = 0;
    const KMeansSummary fit = fit_kmeans(x, options);
    for (std::size_t step = 1; step < fit.history.size(); ++step) {
      CHECK(fit.history[step] <= fit.history[step - 1] * (1 + 1e-12));
    }
    const std::vector<Matrix> metrics = fit.model.metrics();
    const bool is_matrix = options.metric == Metric::mahalanobis;
    for (const Matrix& metric : metrics) {
      CHECK(error(is_matrix ? slow::cholesky(metric).diagonal().prod() : metric.prod(), 1) < 1e-9);
    }
    Matrix costs(x.rows(), 3);
    Labels nearest(x.rows());
    double total = 0;
    for (Index row = 0; row < x.rows(); ++row) {
      for (Index j = 0; j < 3; ++j) {
        costs(row, j) = slow_cost(options.metric, metrics.at(options.per_cluster ? j : 0),
                                  x.row(row) - fit.model.centres.row(j));
      }
      total += costs.row(row).minCoeff(&nearest[row]);
    }
    const KMeansPredictor predictor(fit.model);
    const bool takes_root = options.metric != Metric::weighted_cityblock;
    CHECK(error(predictor.transform(x), takes_root ? costs.cwiseSqrt() : costs) < 1e-9);
    CHECK(identical(predictor.predict(x), nearest));
    CHECK(error(predictor.inertia(x), total) < 1e-9);
    CHECK(error(fit.history.back(), total) < 1e-9);
  }
}

TEST_CASE("kmeans: the search finds separated groups, with the same bits on any threads") {
  const Draws draws = sample(separated("diag", 3, 3), 25'000, 2);
  for (const KMeansOptions& options : six_variants()) {
    INFO("metric=", options.metric, " per_cluster=", options.per_cluster);
    const KMeansSummary one = fit_kmeans(draws.values, options, on_threads(1));
    const KMeansSummary many = fit_kmeans(draws.values, options, on_threads(3));
    CHECK(agreement(KMeansPredictor(one.model).predict(draws.values), draws.labels) == 1);
    CHECK(identical(many.model.centres, one.model.centres));
    CHECK(many.history == one.history);
  }
}

TEST_CASE("kmeans: a source gives the centres that memory gives, or is refused for medians") {
  const Matrix x = sample(separated("tied", 3, 3), 700, 3).values;
  for (const KMeansOptions& options : six_variants()) {
    if (options.metric == Metric::weighted_cityblock) {
      CHECK_REFUSED(fit_kmeans(ChunkedSource(x), options), "median");
    } else {
      const Matrix centres = fit_kmeans(ChunkedSource(x), options).model.centres;
      CHECK(error(centres, fit_kmeans(x, options).model.centres) < 1e-9);
    }
  }
}

TEST_CASE("kmeans: bad arguments are refused") {
  const Matrix x = uniform_matrix(20, 2, 1);
  KMeansOptions options;
  CHECK_REFUSED(fit_kmeans(with_missing_cells(x, 0.2), options), "NaN");
  CHECK_REFUSED(fit_kmeans(x.topRows(7), options), "distinct");
  options.init = Matrix::Zero(8, 3);
  CHECK_REFUSED(fit_kmeans(x, options), "init");
  options.n_clusters = 0;
  CHECK_REFUSED(fit_kmeans(x, options), "n_clusters");
  CHECK_THROWS_AS(KMeansPredictor(KMeansModel{}), std::invalid_argument);
}

}  // namespace mixscout::tests
