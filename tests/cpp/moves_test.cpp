// The moves of the search, and the loop that they run on.
#include "search/moves.hpp"

#include <doctest/doctest.h>

#include "em/iterate.hpp"
#include "estimators/mixture/planning.hpp"

namespace mixscout::moves_test {
namespace {

/// Unit normal components at these places on the first of two axes.
Mixture at(std::initializer_list<double> places) {
  const auto k = static_cast<Index>(places.size());
  Mixture mixture;
  mixture.weights = Vector::Constant(k, 1.0 / static_cast<double>(k));
  mixture.means = Matrix::Zero(k, 2);
  std::ranges::copy(places, mixture.means.col(0).begin());
  mixture.covariances.assign(k, Matrix::Identity(2, 2));
  return mixture;
}

struct Scene {
  explicit Scene(const Mixture& truth)
      : x(sample(truth, 1500, 1).values),
        plan(make_plan(x, {}, runtime)),
        rows(plan.prepared->table, *plan.prepared, runtime) {}

  [[nodiscard]] Fit fitted(const Mixture& start, Index steps) const {
    Fit fit;
    fit.mixture = start;
    e_step(rows, plan.objective, fit);
    iterate(rows, plan.objective, fit, {.max_steps = steps});
    return fit;
  }

  Control control;
  Runtime runtime{control};
  Matrix x;
  Plan plan;
  RowSet rows;
};

}  // namespace

TEST_CASE("the cheapest merge joins the halves of one group, and each loss is near the true one") {
  const Scene scene(at({0, 12}));
  const Fit fit = scene.fitted(at({-0.5, 12, 0.5}), 5);
  const std::vector<Merge> merges = propose_merges(scene.plan, fit);
  REQUIRE(merges.size() == 3);
  CHECK((merges[0].kept == 0 && merges[0].absorbed == 2));
  CHECK(after_moves(scene.plan, scene.rows, fit, {}, {merges.data(), 1}).beats(fit));
  CHECK(disjoint_merges(merges, 3, 1e9).size() == 1);

  const Fit two = scene.fitted(at({0, 12}), 5);
  const std::vector<Merge> last = propose_merges(scene.plan, two);
  const Fit one = after_moves(scene.plan, scene.rows, two, {}, last);
  CHECK(
      last.at(0).loss ==
      doctest::Approx(two.statistics.log_likelihood - one.statistics.log_likelihood).epsilon(0.1));
}

TEST_CASE("the best split parts the component that covers two groups, and gains what it promised") {
  const Scene scene(at({0, 7, 40}));
  const Fit fit = scene.fitted(at({40, 3.5}), 5);
  Random random(0);
  const Matrix points =
      embedded(scene.plan.family, scene.rows.table()->values, scene.plan.scales());
  const std::vector<Split> splits = propose_splits(scene.plan, scene.rows, points, fit, random);
  CHECK(splits.at(0).parent == 1);
  CHECK(splits.at(1).gain < component_penalty(scene.rows, scene.plan.objective, fit.mixture));
  const Fit three = after_moves(scene.plan, scene.rows, fit, {splits.data(), 1}, {});
  CHECK(splits[0].gain ==
        doctest::Approx(three.statistics.log_likelihood - fit.statistics.log_likelihood)
            .epsilon(0.02));
}

TEST_CASE("a birth finds a rare far group") {
  Mixture truth = at({0, 60});
  truth.weights << 0.99, 0.01;
  const Scene scene(truth);
  const std::optional<Split> birth =
      propose_birth(scene.plan, scene.rows, scene.fitted(at({0}), 2));
  REQUIRE(birth);
  CHECK(birth->added.mean[0] == doctest::Approx(60).epsilon(0.02));
  CHECK(birth->added.mass == doctest::Approx((scene.x.col(0).array() > 30).count()).epsilon(0.01));
}

TEST_CASE("the loop says why it ended") {
  const Scene scene(at({0, 3}));
  const auto status = [&](const IterateOptions& options) {
    Fit fit = scene.fitted(at({-1, 1}), 0);
    return iterate(scene.rows, scene.plan.objective, fit, options);
  };
  CHECK(status({.max_steps = 3, .tolerance = 1e-3}) == Status::max_steps);
  CHECK(status({.max_steps = 500, .tolerance = 1e-3}) == Status::converged);
  CHECK(status({.max_steps = 500, .tolerance = 1e-3, .abandon_above = 0}) == Status::abandoned);
}

TEST_CASE("each row's responsibilities sum to 1, and each component's to its mass") {
  const Scene scene(at({0, 3}));
  const Fit fit = scene.fitted(at({0, 3}), 1);
  const Matrix shares = responsibilities(scene.rows, scene.plan.objective, fit.mixture);
  CHECK(shares.rowwise().sum().isOnes(1e-9));
  CHECK(shares.col(1).sum() == doctest::Approx(fit.statistics.components[1].mass));
}

}  // namespace mixscout::moves_test
