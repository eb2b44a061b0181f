// The column profile, the column map and the evidence of a table.
#include <doctest/doctest.h>

#include "base/random.hpp"
#include "data/column_facts.hpp"
#include "data/evidence.hpp"
#include "data/prepared.hpp"

namespace mixscout::profile_test {
namespace {

Table uniform_rows(Index n, Index d) {
  Random random(1);
  return {Matrix::NullaryExpr(n, d, [&] { return random.uniform(); }), Vector::Ones(n), {}, true};
}

ColumnFacts facts_of_first(const Table& table) {
  return facts_of(table, 0, table.values.col(0).minCoeff(), table.values.col(0).maxCoeff());
}

}  // namespace

TEST_CASE("a column's step is that of its grid") {
  Table table = uniform_rows(1000, 1);
  CHECK(facts_of_first(table).step == 0);
  CHECK(facts_of_first(table).variance == doctest::Approx(1.0 / 12).epsilon(0.01));
  table.values = (20 * table.values.array()).round() / 4;
  CHECK(facts_of_first(table).step == 0.25);
  CHECK(facts_of_first(table).is_evenly_spaced);
  CHECK(facts_of_first(table).spike_width == 0);
}

TEST_CASE(
    "a spike is as wide as its mass would be beside it, unless a gap parts it from the rest") {
  Table table = uniform_rows(4000, 1);
  table.values.topRows(800).setZero();
  CHECK(facts_of_first(table).spike_width == doctest::Approx(0.25).epsilon(0.03));
  table.values.bottomRows(3200).array() += 5;
  CHECK(facts_of_first(table).spike_width < 0.005);
  CHECK(facts_of_first(table).step == 0);
}

TEST_CASE("fill values are left out of the centre and the variance") {
  Table table = uniform_rows(1000, 1);
  table.values.topRows(300).setConstant(-3e38);
  table.values.bottomRows(50).setConstant(9999);
  const ColumnFacts facts = facts_of_first(table);
  CHECK(facts.has_fill_values);
  CHECK(facts.centre == doctest::Approx(0.5).epsilon(0.03));
  CHECK(facts.variance == doctest::Approx(1.0 / 12).epsilon(0.01));
}

TEST_CASE("the column map drops constant and dependent columns, and restores them") {
  Matrix x = uniform_rows(200, 4).values;
  x.col(1).setConstant(7);
  x.col(3) = (2 * x.col(0) - x.col(2)).array() + 1;
  const Control control;
  Runtime runtime(control);
  Preparation preparation;
  preparation.survey.n_sampled = 200;
  const ColumnMap map = prepare(x, preparation, runtime).profile.map;
  CHECK(map.kept.size() == 2);
  CHECK(map.restore(map.drop(x)).isApprox(x, 1e-9));
}

TEST_CASE("isolated rows count as Kish's effective sample size") {
  Table table = uniform_rows(400, 2);
  table.weights = Vector::LinSpaced(400, 1000, 3000);
  CHECK(evidence_of(table).weights.sum() ==
        doctest::Approx(std::pow(table.weights.sum(), 2) / table.weights.squaredNorm()));
}

TEST_CASE("a point mass among single rows keeps its weight, and so do the cells of a histogram") {
  Table table = uniform_rows(400, 2);
  table.weights[7] = 600;
  CHECK(evidence_of(table).weights == table.weights);

  const Vector centres = Vector::LinSpaced(41, -5, 5);
  const Table histogram{centres, (1e5 * (-0.5 * centres.array().square()).exp()).ceil(), {}, true};
  CHECK(evidence_of(histogram).weights == histogram.weights);
}

}  // namespace mixscout::profile_test
