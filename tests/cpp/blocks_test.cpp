#include "chunked_source.hpp"
#include "made_up.hpp"

namespace mixscout::tests {
namespace {

/// Two components on a categorical, a Gaussian, a negative binomial and a Poisson column.
Mixture mixed_columns() {
  Mixture mixture;
  mixture.family = Family::mixed;
  mixture.model = CovarianceModel::parse("diag");
  mixture.columns = {
      {Family::categorical, 3}, {Family::gaussian}, {Family::negative_binomial}, {Family::poisson}};
  mixture.weights = Vector{{0.4, 0.6}};
  mixture.means = Matrix{{0.4, -3, 2, 20}, {1.7, 3, 30, 5}};
  mixture.covariances.assign(2, Matrix::Ones(4, 1));
  mixture.probabilities = Matrix{{0.7, 0.2, 0.1}, {0.1, 0.1, 0.8}};
  mixture.dispersions = Matrix{{0, 0, 0.5, 0}, {0, 0, 0.2, 0}};
  return mixture;
}

}  // namespace

TEST_CASE("blocks: a density is the marginal of any columns times the conditional of the rest") {
  const Mixture mixture = mixed_columns();
  const Matrix row{{2, 0.5, 7, 9}};
  const double whole = Predictor(mixture).score_samples(row)[0];
  const Matrix given = row.leftCols(2);
  const double first = Predictor(marginal(mixture, {0, 1})).score_samples(given)[0];
  const Mixture rest = condition(mixture, {0, 1}, given.transpose());
  CHECK(error(first + Predictor(rest).score_samples(row.rightCols(2))[0], whole) < 1e-10);
  CHECK(error(Predictor(mixture).score_samples(Matrix{{2, 0.5, kNaN, kNaN}})[0], first) < 1e-10);
  CHECK(error(std::exp(Predictor(marginal(mixture, {0})).score_samples(Matrix{{2.0}})[0]), 0.52) <
        1e-12);
}

TEST_CASE("blocks: a fit in chunks finds the mixture that drew the rows") {
  const Mixture truth = mixed_columns();
  const Matrix x = with_missing_cells(sample(truth, 3000, 1).values, 0.05);
  MixtureOptions options;
  options.family = truth.family;
  options.columns = truth.columns;
  const Mixture found = fit_mixture(ChunkedSource(x), options).mixture;
  REQUIRE(found.n_components() == 2);
  CHECK(error(found.means, truth.means) < 0.1);
  CHECK(error(found.probabilities, truth.probabilities) < 0.05);
  CHECK(error(found.dispersions, truth.dispersions) < 0.15);
}

TEST_CASE("blocks: a value that is no code, and columns that do not fit, are refused") {
  Mixture mixture = mixed_columns();
  for (const double code : {-1.0, 0.5, 3.0, kInfinity}) {
    Matrix x = sample(mixture, 300, 1).values;
    x(211, 0) = code;
    CHECK(data_error_of([&] { (void)Predictor(mixture).predict(x); }).row == 211);
  }
  SUBCASE("levels") { mixture.columns[0].n_levels = 4; }
  SUBCASE("probabilities") { mixture.probabilities(0, 0) = 0.9; }
  SUBCASE("dispersions") { mixture.dispersions.resize(0, 0); }
  SUBCASE("a family") { mixture.columns[1].family = Family::student; }
  CHECK_THROWS_AS(mixture.validate(), std::invalid_argument);
}

}  // namespace mixscout::tests
