#include "made_up.hpp"

namespace mixscout::tests {

TEST_CASE("survey: ranges and totals leave out missing cells and rows of zero weight") {
  const Matrix x{{1, kNaN, 7}, {-50, 50, kNaN}, {3, 4, 7}, {2, -6, 7}};
  const Vector weights{{1, 0, 2, 0.5}};
  const Labels labels{{1, 0, 0, kNoLabel}};
  Samples samples(x);
  samples.weights = span_of(weights);
  samples.labels = span_of(labels);
  const Survey survey = run_survey(samples, {});
  CHECK(survey.rows == 3);
  CHECK(survey.weight == 3.5);
  CHECK(identical(survey.minimum, Vector{{1, -6, 7}}));
  CHECK(identical(survey.maximum, Vector{{3, 4, 7}}));
  CHECK(survey.has_missing[1]);
  CHECK_FALSE(survey.has_missing[0]);
  CHECK(identical(survey.class_weights, Vector{{2, 1}}));
}

TEST_CASE("survey: chunks merge into the survey of the whole, subsample included") {
  const Matrix x = uniform_matrix(50'003, 3, 1);
  const SurveyRequest request{.n_sampled = 100, .n_distinct = 10, .seed = 2};
  const Survey whole = run_survey(x, request, on_threads(3));
  Samples rest(x.bottomRows(50'003 - 777));
  rest.first_row = 777;
  Survey merged = run_survey(rest, request, on_threads(1));
  merged += run_survey(x.topRows(0), request);
  merged += run_survey(x.topRows(777), request);
  CHECK(merged.rows == 50'003);
  CHECK(error(merged.minimum, x.colwise().minCoeff().transpose()) == 0);
  CHECK(error(merged.maximum, x.colwise().maxCoeff().transpose()) == 0);
  CHECK(whole.sampled.values.rows() == 100);
  CHECK(identical(merged.sampled.values, whole.sampled.values));
  CHECK(merged.distinct.values.rows() == 10);
}

TEST_CASE("survey: a bad value, weight or label is named by its place") {
  Matrix x = Matrix::Ones(300, 3);
  Vector weights = Vector::Ones(300);
  Labels labels = Labels::Zero(300);
  Samples samples(x);
  samples.weights = span_of(weights);
  samples.labels = span_of(labels);
  SurveyRequest request;
  Index column = 2;
  SUBCASE("infinity") { x(271, 2) = kInfinity; }
  SUBCASE("a value past the limit") { x(271, 2) = 10 * kMaxMagnitude; }
  SUBCASE("a fractional count") {
    request.domains = {{Values::counts}};
    x(271, 2) = 0.5;
  }
  SUBCASE("a negative time") {
    request.domains = {{Values::times}};
    x(271, 2) = -1;
  }
  SUBCASE("a code past its own column's levels") {
    request.domains = {{Values::real}, {Values::levels, 9}, {Values::levels, 2}};
    x(271, 2) = 2;
  }
  SUBCASE("a weight") {
    weights[271] = kNaN;
    column = -1;
  }
  SUBCASE("a label") {
    labels[271] = -2;
    column = -1;
  }
  const DataError fault = data_error_of([&] { run_survey(samples, request); });
  CHECK(fault.row == 271);
  CHECK(fault.column == column);
}

}  // namespace mixscout::tests
