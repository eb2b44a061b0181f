#include "engine/compiled_pass.hpp"
#include "engine/screened_pass.hpp"
#include "made_up.hpp"
#include "model/mixture_density.hpp"

namespace mixscout::tests {
namespace {

/// Components of unequal shapes and sizes, scattered so that a few of them overlap.
Mixture scattered(const std::string& kind, Index k, Index d) {
  Mixture mixture = overlapping(kind == "scaled" ? "tied" : kind, k, d);
  mixture.means = (d == 2 ? 500 : 90) * uniform_matrix(k, d, 8);
  mixture.means.row(1) = mixture.means.row(0);
  mixture.means.row(3) = mixture.means.row(2).array() + 2;
  if (kind == "tied") return mixture;
  if (kind == "scaled") mixture.model = CovarianceModel::parse("VEE");
  for (Index j = 0; j < k; ++j) mixture.covariances[j] *= j % 7 == 0 ? 5 : (j % 7 == 1 ? 0.1 : 1);
  return mixture;
}

struct Results {
  Results(const Samples& samples, const PassSpec& request, bool is_plain, int n_threads = 1)
      : labels(samples.rows), outliers(samples.rows), log_densities(samples.rows) {
    // A pass that writes every distance cannot leave a component out.
    Matrix distances(is_plain ? samples.rows : 0, request.density.centres.rows());
    const Control control = on_threads(n_threads);
    Runtime runtime(control);
    statistics = mixscout::run_pass(samples, request, runtime,
                                    {.labels = labels.data(),
                                     .log_densities = log_densities.data(),
                                     .distances = is_plain ? distances.data() : nullptr,
                                     .outliers = outliers.data()});
  }

  Labels labels;
  Mask outliers;
  Vector log_densities;
  Statistics statistics;
};

bool is_screened(const Samples& samples, const PassSpec& request) {
  const Control control = on_threads(1);
  Runtime runtime(control);
  const PackedDensity<double> packed(request, samples.columns, false);
  return screen_for(request, packed.plan(), samples, {}, runtime).has_value();
}

void check_against_plain(const Samples& samples, const PassSpec& request) {
  REQUIRE(is_screened(samples, request));
  const Results screened(samples, request, false);
  const Results plain(samples, request, true);
  Index n_differing = 0;
  for (Index row = 0; row < samples.rows; ++row) {
    // A row that has no weight, or is set aside, draws nothing.
    const bool has_label = request.assignment != Assignment::drawn ||
                           (samples.weight(row) > 0 && !plain.outliers[row]);
    if (has_label && screened.labels[row] != plain.labels[row]) ++n_differing;
  }
  CHECK(n_differing == 0);
  CHECK(identical(screened.outliers, plain.outliers));
  CHECK(error(screened.log_densities, plain.log_densities) < 1e-11);
  CHECK(error(screened.statistics.log_likelihood, plain.statistics.log_likelihood) < 1e-11);
  CHECK(error(screened.statistics.uncertainty, plain.statistics.uncertainty) < 1e-9);
  CHECK(error(screened.statistics.background_mass, plain.statistics.background_mass) < 1e-9);
  CHECK(identical(screened.statistics.least_likely.values, plain.statistics.least_likely.values));
  double worst = 0;
  for (std::size_t j = 0; j < plain.statistics.components.size(); ++j) {
    const Moments& own = screened.statistics.components[j];
    const Moments& expected = plain.statistics.components[j];
    worst = std::max({worst, error(own.mass, expected.mass), error(own.mean, expected.mean),
                      error(own.scatter, expected.scatter)});
  }
  CHECK(worst < 1e-8);
}

PassSpec screen_request(const Mixture& mixture) {
  PassSpec request;
  request.density = density_of(mixture);
  if (mixture.model.is_diagonal()) request.order = MomentOrder::diagonal;
  return request;
}

}  // namespace

TEST_CASE("screen: every form and assignment gives what the plain pass gives") {
  for (const std::string kind : {"full", "tied", "scaled", "diag"}) {
    for (const Index d : {2, 9}) {
      INFO(kind, " d=", d);
      const Mixture mixture = scattered(kind, 100, d);
      Matrix x = sample(mixture, 20'011, 1).values;
      // Rows between the components, and far beyond them.
      x.middleRows(1, 200) = (d == 2 ? 500 : 90) * uniform_matrix(200, d, 9);
      x.row(500).setConstant(1e4);
      PassSpec request = screen_request(mixture);
      request.draw_key = 5;
      for (const Assignment assignment : {Assignment::soft, Assignment::hard, Assignment::drawn}) {
        request.assignment = assignment;
        check_against_plain(x, request);
      }
    }
  }
}

TEST_CASE("screen: weights, backgrounds, dropped columns, layouts and threads") {
  const Mixture mixture = scattered("full", 100, 9);
  Matrix wider = uniform_matrix(20'011, 10, 3);
  wider.rightCols(9) = sample(mixture, wider.rows(), 2).values;
  wider.middleRows(1, 50) *= 1.5;
  const Eigen::MatrixXd by_column = wider;
  const Vector weights = (4 * uniform_matrix(wider.rows(), 1, 7).array() - 1).max(0.0);
  Samples samples(by_column);
  samples.weights = span_of(weights);
  samples.first_row = 77;
  PassSpec request = screen_request(mixture);
  request.density.columns = {1, 2, 3, 4, 5, 6, 7, 8, 9};
  request.density.background_log_density = -40;
  request.n_least_likely = 20;
  for (const Background background : {Background::noise, Background::outliers}) {
    request.density.background = background;
    for (const Assignment assignment : {Assignment::nearest, Assignment::drawn, Assignment::soft}) {
      request.assignment = assignment;
      check_against_plain(samples, request);
    }
  }
  const Statistics one = Results(samples, request, false, 1).statistics;
  const Statistics three = Results(samples, request, false, 3).statistics;
  CHECK(one.log_likelihood == three.log_likelihood);
  CHECK(identical(one.components[0].scatter, three.components[0].scatter));
}

TEST_CASE("screen: it is left out where components overlap, and bad values are named") {
  const Mixture crowded = overlapping("full", 100, 9);
  CHECK_FALSE(is_screened(sample(crowded, 20'011, 1).values, screen_request(crowded)));

  const Mixture mixture = scattered("full", 100, 9);
  const PassSpec request = screen_request(mixture);
  Matrix x = sample(mixture, 20'011, 1).values;
  x(15'001, 4) = kNaN;
  CHECK(
      identical(Results(x, request, false).log_densities, Results(x, request, true).log_densities));
  x(15'001, 4) = kInfinity;
  CHECK(data_error_of([&] { return Results(x, request, false); }).row == 15'001);
}

}  // namespace mixscout::tests
