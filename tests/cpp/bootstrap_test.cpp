#include <thread>

#include "estimators/bootstrap/resampling.hpp"
#include "made_up.hpp"

namespace mixscout::tests {

TEST_CASE("bootstrap: a weight of separated components has the binomial error, on any threads") {
  const Mixture truth = separated("full", 2, 2);
  const Matrix x = sample(truth, 500, 1).values;
  MixtureOptions options;
  options.n_components = 2;
  const Mixture fitted = fit_mixture(x, options).mixture;
  const std::vector<Mixture> replicates = bootstrap_mixture(x, fitted, {}, {}, on_threads(1));
  const std::vector<Mixture> again = bootstrap_mixture(x, fitted, {}, {}, on_threads(3));
  double squares = 0;
  for (std::size_t i = 0; i < replicates.size(); ++i) {
    CHECK(replicates[i].means == again[i].means);
    squares += std::pow(replicates[i].weights[0] - fitted.weights[0], 2);
  }
  const double ratio =
      squares / static_cast<double>(replicates.size()) / (fitted.weights.prod() / 500);
  CHECK(std::abs(std::sqrt(ratio) - 1) < 0.15);
}

TEST_CASE("bootstrap: progress is reported on the calling thread, and can end the call") {
  const Matrix x = sample(separated("diag", 3, 2), 300, 1).values;
  const ClusteringSummary fit = fit_clustering(x);
  Index n_done = 0;
  BootstrapOptions options{.n_resamples = 6,
                           .on_progress = [&, caller = std::this_thread::get_id()](Index count) {
                             CHECK(std::this_thread::get_id() == caller);
                             n_done = count;
                           }};
  CHECK(stability(x, fit, {}, options, on_threads(3)).mean().minCoeff() > 0.95);
  CHECK(n_done == 6);
  options = {.n_resamples = 1'000'000,
             .on_progress = [](Index /*count*/) { throw std::runtime_error("enough"); }};
  CHECK_THROWS_AS(stability(x, fit, {}, options, on_threads(3)), std::runtime_error);
}

TEST_CASE(
    "bootstrap: matching undoes a permutation, and gives a contested column to the better row") {
  const Matrix similarities{{0.1, 0.8, 0.5}, {0.0, 0.9, 0.1}, {0.7, 0.2, 0.0}};
  CHECK(resampling::matched(similarities) == std::vector<Index>{2, 1, 0});
}

}  // namespace mixscout::tests
