#include <algorithm>

#include "made_up.hpp"
#include "slow_formulas.hpp"

namespace mixscout::tests {

TEST_CASE("fit: one EM step is the slow formulas' weighted means and covariances") {
  for (const std::string kind : kKinds) {
    for (const double missing : {0.0, 0.1}) {
      INFO(kind, " missing=", missing);
      const Mixture start = overlapping(kind, 3, 5);
      const Matrix x = with_missing_cells(sample(start, 211, 1).values, missing);
      const slow::Posterior posterior(start, x);
      Mixture expected = start;
      Matrix pooled = Matrix::Zero(5, 5);
      for (Index j = 0; j < 3; ++j) {
        const Moments moments = posterior.moments(j, posterior.probabilities.col(j));
        expected.weights[j] = moments.mass / 211;
        expected.means.row(j) = moments.mean;
        if (kind == "full") expected.covariances[j] = moments.scatter / moments.mass;
        if (kind == "diag") expected.covariances[j] = moments.scatter.diagonal() / moments.mass;
        pooled += moments.scatter / 211;
      }
      if (kind == "tied") expected.covariances.assign(3, pooled);
      const MixtureSummary fit = fit_mixture(x, steps_from(start, 1));
      check_close(fit.mixture, expected, 1e-9);
      REQUIRE(fit.lower_bounds.size() == 1);
      CHECK(error(fit.lower_bounds[0], posterior.log_densities.mean()) < 1e-10);
    }
  }
}

TEST_CASE("fit: EM never lowers the likelihood, in any covariance model") {
  const Mixture truth = overlapping("full", 3, 3);
  const Draws draws = sample(truth, 300, 2);
  Samples samples(draws.values);
  samples.start_labels = span_of(draws.labels);
  for (const std::string code : {"EII", "VII", "EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVE",
                                 "VVE", "EEV", "VEV", "EVV", "VVV"}) {
    CAPTURE(code);
    MixtureOptions options = steps_from(truth, 12);
    options.start = {};
    options.seeding = Seeding::given;
    options.n_components = 3;
    options.covariance_models = {CovarianceModel::parse(code)};
    const MixtureSummary fit = fit_mixture(samples, options);
    CHECK(fit.mixture.model.code() == code);
    REQUIRE(fit.lower_bounds.size() == 12);
    for (int step = 1; step < 12; ++step) {
      CHECK(fit.lower_bounds[step] >= fit.lower_bounds[step - 1] - 1e-9);
    }
  }
}

TEST_CASE("fit: the search finds separated components with every family and algorithm") {
  for (const std::string kind : kKinds) {
    const Mixture truth = separated(kind, 3, 3);
    const Draws draws = sample(truth, 450, 3);
    for (const Algorithm algorithm : {Algorithm::sem, Algorithm::em, Algorithm::cem}) {
      INFO(kind, " algorithm=", algorithm);
      MixtureOptions options;
      options.family = truth.family;
      options.algorithm = algorithm;
      const MixtureSummary fit = fit_mixture(draws.values, options);
      CHECK_NOTHROW(fit.mixture.validate());
      CHECK(fit.selection.at(0).n_components == 3);
      CHECK(agreement(Predictor(fit.mixture).predict(draws.values), draws.labels) > 0.98);
    }
  }
}

TEST_CASE("fit: an integer weight equals repeated rows") {
  const Mixture start = overlapping("full", 2, 3);
  const Matrix x = sample(start, 90, 4).values;
  Vector weights(90);
  weights << Vector::Zero(30), Vector::Ones(30), Vector::Constant(30, 2);
  Matrix repeated(90, 3);
  repeated << x.bottomRows(60), x.bottomRows(30);
  Samples weighted(x);
  weighted.weights = span_of(weights);
  const MixtureOptions options = steps_from(start, 5);
  check_close(fit_mixture(weighted, options).mixture, fit_mixture(repeated, options).mixture,
              1e-10);
}

TEST_CASE("fit: the number of threads changes no bit of a search") {
  for (const Index n : {500, 40'000}) {
    CAPTURE(n);
    const Matrix x = sample(separated("full", 3, 3), n, 5).values;
    const MixtureSummary one = fit_mixture(x, {}, on_threads(1));
    const MixtureSummary many = fit_mixture(x, {}, on_threads(3));
    check_close(many.mixture, one.mixture, 0);
    CHECK(many.lower_bounds == one.lower_bounds);
    CHECK(many.selection.size() == one.selection.size());
  }
}

TEST_CASE("fit: the criteria") {
  const double bic = 200 + (7 * std::log(50.0));
  CHECK(error(criterion_value(Criterion::bic, -100, 3, 7, 50), bic) < 1e-15);
  CHECK(error(criterion_value(Criterion::icl, -100, 3, 7, 50), bic + 6) < 1e-15);
  CHECK(criterion_value(Criterion::aic, -100, 3, 7, 50) == 214);
}

TEST_CASE("fit: a bad option is refused by name") {
  const Matrix x = uniform_matrix(20, 2, 1);
  using Change = void (*)(MixtureOptions&);
  const std::vector<std::pair<const char*, Change>> faults{
      {"n_components", [](auto& o) { o.n_components = 0; }},
      {"n_components", [](auto& o) { o.seeding = Seeding::given; }},
      {"limit", [](auto& o) { o.n_components = kMaxComponents + 1; }},
      {"distinct", [](auto& o) { o.n_components = 21; }},
      {"max_components", [](auto& o) { o.max_components = -1; }},
      {"tol", [](auto& o) { o.tol = kNaN; }},
      {"max_iter", [](auto& o) { o.max_iter = -1; }},
      {"n_init", [](auto& o) { o.n_init = 0; }},
      {"reg_covar", [](auto& o) { o.reg_covar = -1; }},
      {"weights_init", [](auto& o) { o.start.weights = Vector::Ones(2); }},
      {"means_init", [](auto& o) { o.start.means = Matrix::Zero(2, 3); }},
      {"precisions_init", [](auto& o) { o.start.precisions = {Matrix::Zero(2, 2)}; }}};
  for (const auto& fault : faults) {
    MixtureOptions options;
    fault.second(options);
    CHECK_REFUSED(fit_mixture(x, options), fault.first);
  }
}

TEST_CASE("fit: rows that cannot be fitted are refused") {
  Matrix x = uniform_matrix(20, 2, 1);
  CHECK_THROWS_AS(fit_mixture(x.topRows(0)), std::invalid_argument);
  CHECK_REFUSED(fit_mixture(x.leftCols(0)), "no columns");
  const Vector zeros = Vector::Zero(20);
  Samples weighted(x);
  weighted.weights = span_of(zeros);
  CHECK_REFUSED(fit_mixture(weighted), "zero");
  weighted.weights = weighted.weights.first(19);
  CHECK_REFUSED(fit_mixture(weighted), "19 weights");
  x.col(1).setConstant(kNaN);
  CHECK(data_error_of([&] { fit_mixture(x); }).column == 1);
}

}  // namespace mixscout::tests
