#include "made_up.hpp"
#include "slow_formulas.hpp"

namespace mixscout::tests {
namespace {

PassSpec request_for(const Mixture& mixture, Assignment assignment = Assignment::soft) {
  PassSpec request;
  request.density = slow::density_of(mixture);
  request.assignment = assignment;
  if (mixture.model.is_diagonal()) request.order = MomentOrder::diagonal;
  if (mixture.family != Family::gaussian) request.order = MomentOrder::means;
  return request;
}

void check_close(const Moments& actual, const Moments& expected, double tolerance) {
  CHECK(error(actual.mass, expected.mass) <= tolerance);
  if (expected.mass < 1e-3) return;
  CHECK(error(actual.mean, expected.mean) <= tolerance);
  if (actual.scatter.size() == 0) return;
  const bool as_diagonal = actual.scatter.cols() < expected.scatter.cols();
  const Matrix scatter = as_diagonal ? Matrix(expected.scatter.diagonal()) : expected.scatter;
  CHECK(error(actual.scatter / expected.mass, scatter / expected.mass) <= tolerance);
}

void check_close(const Statistics& actual, const Statistics& expected, double tolerance) {
  CHECK(error(actual.log_likelihood, expected.log_likelihood) <= tolerance);
  CHECK(error(actual.uncertainty, expected.uncertainty) <= tolerance);
  REQUIRE(actual.components.size() == expected.components.size());
  for (std::size_t j = 0; j < actual.components.size(); ++j) {
    CHECK(actual.components[j].scatter.size() == expected.components[j].scatter.size());
    check_close(actual.components[j], expected.components[j], tolerance);
  }
}

/// Compares soft and hard passes with the slow formulas. Empty arrays are not attached.
void check_passes(const Mixture& mixture, const Matrix& x, const Vector& given_weights = {},
                  const Labels& labels = {}) {
  Samples samples(x);
  samples.weights = span_of(given_weights);
  samples.labels = span_of(labels);
  const Vector weights = given_weights.size() > 0 ? given_weights : Vector::Ones(x.rows());
  const Index k = mixture.n_components();
  const slow::Posterior posterior(mixture, x, labels);
  const Vector log_tops = posterior.probabilities.rowwise().maxCoeff().array().log();
  for (const Assignment assignment : {Assignment::soft, Assignment::hard}) {
    CAPTURE(assignment);
    PassSpec request = request_for(mixture, assignment);
    if (labels.size() > 0) request.density.classes = Labels::LinSpaced(k, 0, k - 1);
    const Statistics statistics = run_pass(samples, request);
    CHECK(error(statistics.log_likelihood, weights.dot(posterior.log_densities)) < 1e-11);
    CHECK(error(statistics.uncertainty, -weights.dot(log_tops)) < 1e-10);
    REQUIRE(std::ssize(statistics.components) == k);
    for (Index j = 0; j < k; ++j) {
      const Vector shares = assignment == Assignment::soft
                                ? Vector(posterior.probabilities.col(j))
                                : Vector((posterior.winners.array() == j).cast<double>());
      const Moments& moments = statistics.components[j];
      CHECK((moments.scatter.size() > 0) == (mixture.family == Family::gaussian));
      check_close(moments, posterior.moments(j, shares.cwiseProduct(weights)), 1e-9);
    }
  }
}

}  // namespace

TEST_CASE("pass: equals the slow formulas at sizes that fill no vector and no tile") {
  for (const std::string kind : kKinds) {
    for (const Shape& shape : std::vector<Shape>{{1, 1, 1},
                                                 {7, 2, 3},
                                                 {63, 3, 2},
                                                 {65, 1, 9},
                                                 {257, 5, 4},
                                                 {1031, 4, 3},
                                                 {129, 8, 17},
                                                 {70, 9, 5},
                                                 {97, 17, 2},
                                                 {33, 35, 3}}) {
      const auto [n, d, k] = shape;
      INFO(kind, " n=", shape.n, " d=", shape.d, " k=", shape.k);
      for (const Mixture& mixture :
           {overlapping(kind, k, d), separated(kind, std::min<Index>(k, 3), d)}) {
        check_passes(mixture, sample(mixture, n, 5).values);
      }
    }
  }
}

TEST_CASE("pass: missing cells, weights and labels follow the slow formulas, alone and together") {
  for (const std::string kind : kKinds) {
    for (const Index d : {2, 5, 11}) {
      INFO(kind, " d=", d);
      const Mixture mixture = overlapping(kind, 3, d);
      const Draws draws = sample(mixture, 139, 6);
      Matrix gaps = with_missing_cells(draws.values, 0.25);
      gaps.row(70).setConstant(kNaN);
      const Vector weights = (4 * uniform_matrix(139, 1, 7).array() - 1).max(0.0);
      const Labels labels = partial_labels(draws.labels, 50, 2);
      check_passes(mixture, gaps);
      check_passes(mixture, draws.values, weights);
      check_passes(mixture, draws.values, {}, labels);
      check_passes(mixture, gaps, weights, labels);
    }
  }
}

TEST_CASE("pass: the nearest centre by weighted city-block distance") {
  const Matrix x = uniform_matrix(203, 5, 1);
  PassSpec request;
  request.assignment = Assignment::nearest;
  request.order = MomentOrder::means;
  Density& density = request.density;
  density.form = DensityForm::cityblock;
  density.offsets = Vector::Zero(3);
  density.centres = uniform_matrix(3, 5, 2);
  density.factors = uniform_matrix(3, 5, 3).array() + 0.5;
  double cost = 0;
  Vector sizes = Vector::Zero(3);
  for (const auto& row : x.rowwise()) {
    const Matrix offsets = (density.centres.rowwise() - row).cwiseAbs();
    Index nearest = 0;
    cost += offsets.cwiseProduct(density.factors).rowwise().sum().minCoeff(&nearest);
    ++sizes[nearest];
  }
  const Statistics statistics = run_pass(x, request);
  CHECK(error(statistics.log_likelihood, -cost) < 1e-12);
  for (Index j = 0; j < 3; ++j) CHECK(statistics.components[j].mass == sizes[j]);
}

TEST_CASE("pass: a draw gives each row to one component, as often as its probability says") {
  const Mixture mixture = overlapping("full", 4, 3);
  const Matrix x = sample(mixture, 20'001, 8).values;
  const Statistics expected = run_pass(x, request_for(mixture));
  PassSpec request = request_for(mixture, Assignment::drawn);
  const Statistics drawn = run_pass(x, request);
  double total = 0;
  for (Index j = 0; j < 4; ++j) {
    const double mass = drawn.components[j].mass;
    CHECK(mass == std::round(mass));
    CHECK(std::abs(mass - expected.components[j].mass) < 4 * std::sqrt(mass));
    CHECK(error(drawn.components[j].mean, expected.components[j].mean) < 0.03);
    total += mass;
  }
  CHECK(total == 20'001);

  SUBCASE("the rows of a removed component are drawn again among the others") {
    request.removed = {2};
    const Statistics redrawn = run_pass(x, request);
    CHECK(redrawn.components[2].mass == 0);
    for (const Index j : {0, 1, 3}) {
      CHECK(redrawn.components[j].mass > drawn.components[j].mass);
      total -= redrawn.components[j].mass;
    }
    CHECK(total == 0);
  }
  SUBCASE("another key gives another draw") {
    request.draw_key = 1;
    CHECK_FALSE(identical(run_pass(x, request).components[0].mean, drawn.components[0].mean));
  }
}

TEST_CASE("pass: no layout changes a bit") {
  for (const Index d : {1, 2, 3, 8, 13}) {
    CAPTURE(d);
    const Mixture mixture = overlapping("full", 3, d);
    const Eigen::MatrixXf narrow = sample(mixture, 301, 9).values.cast<float>();
    const Matrix x = narrow.cast<double>();
    const Eigen::MatrixXd by_columns = x;
    Matrix framed = Matrix::Constant(305, d + 3, kInfinity);
    framed.block(3, 1, 301, d) = x;
    const Matrix reversed = x.reverse();
    Samples backwards(reversed);
    backwards.values = &reversed(300, d - 1);
    backwards.row_stride = -d;
    backwards.column_stride = -1;

    const PassSpec request = request_for(mixture);
    for (const Samples& view :
         {Samples(narrow), Samples(by_columns), backwards, Samples(framed.block(3, 1, 301, d))}) {
      check_close(run_pass(view, request), run_pass(x, request), 0);
    }
  }
}

TEST_CASE("pass: float32 arithmetic stays close to float64") {
  for (const std::string kind : kKinds) {
    for (const double missing : {0.0, 0.1}) {
      INFO(kind, " missing=", missing);
      const Mixture mixture = overlapping(kind, 5, 7);
      const Eigen::MatrixXf x =
          with_missing_cells(sample(mixture, 17'003, 10).values, missing).cast<float>();
      PassSpec request = request_for(mixture);
      const Statistics wide = run_pass(x, request);
      request.density.allows_float32 = true;
      const Statistics narrow = run_pass(x, request);
      CHECK(narrow.log_likelihood != wide.log_likelihood);
      check_close(narrow, wide, 1e-4);
    }
  }
}

TEST_CASE("pass: the number of threads changes no bit") {
  const Mixture mixture = overlapping("full", 5, 6);
  const Matrix x = sample(mixture, 30'011, 11).values;
  for (const Assignment assignment : {Assignment::soft, Assignment::hard, Assignment::drawn}) {
    const PassSpec request = request_for(mixture, assignment);
    for (const int n_threads : {2, 3, 7}) {
      check_close(run_pass(x, request, on_threads(n_threads)), run_pass(x, request, on_threads(1)),
                  0);
    }
  }
}

TEST_CASE("pass: the statistics of chunks add up to those of the whole, draws included") {
  const Mixture mixture = overlapping("full", 3, 4);
  const Matrix x = sample(mixture, 500, 12).values;
  for (const Assignment assignment : {Assignment::soft, Assignment::drawn}) {
    const PassSpec request = request_for(mixture, assignment);
    Samples rest(x.bottomRows(323));
    rest.first_row = 177;
    Statistics sum = run_pass(x.topRows(0), request);
    sum += run_pass(x.topRows(177), request);
    sum += run_pass(rest, request);
    check_close(sum, run_pass(x, request), 1e-11);
  }
}

TEST_CASE("pass: the first bad value is named, whichever thread meets one") {
  const Mixture mixture = overlapping("full", 5, 6);
  Matrix x = sample(mixture, 30'000, 13).values;
  x(12'345, 4) = x(12'346, 0) = x(29'999, 1) = -kInfinity;
  Samples chunk(x);
  chunk.first_row = 5'000'000'000;
  const DataError fault =
      data_error_of([&] { run_pass(chunk, request_for(mixture), on_threads(3)); });
  CHECK(fault.row == 5'000'012'345);
  CHECK(fault.column == 4);
}

TEST_CASE("pass: bytes that are no whole request are refused") {
  const std::string bytes = PassRequest(request_for(overlapping("full", 2, 3))).to_bytes();
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    CHECK_REFUSED(PassRequest::from_bytes(bytes.substr(0, size)), "bytes");
  }
  CHECK_REFUSED(PassRequest::from_bytes(bytes + ' '), "damaged");
}

TEST_CASE("pass: a request that does not fit the rows is refused") {
  const PassSpec valid = request_for(overlapping("full", 2, 3));
  const Matrix x = uniform_matrix(10, 3, 1);
  CHECK_REFUSED(run_pass(x.leftCols(2), valid), "columns");
  CHECK_REFUSED(run_pass(x, PassRequest()), "centre");
  PassSpec request = valid;
  request.density.factors.resize(3, 3);
  CHECK_REFUSED(run_pass(x, request), "do not fit");
  request = valid;
  request.removed = {2};
  CHECK_REFUSED(run_pass(x, request), "no component 2");
  request = valid;
  request.allow_missing = false;
  CHECK_REFUSED(run_pass(with_missing_cells(x, 0.5), request), "NaN");
}

}  // namespace mixscout::tests
