#include "made_up.hpp"
#include "slow_formulas.hpp"

namespace mixscout::tests {
namespace {

/// Three classes with one covariance, of which the last has no label.
struct PartlyLabelled {
  explicit PartlyLabelled(Index n_columns)
      : draws(sample(separated("tied", 3, n_columns), 600, 1)),
        labels(partial_labels(draws.labels, 40, 2)) {}

  [[nodiscard]] Samples samples() const {
    Samples view(draws.values);
    view.labels = span_of(labels);
    return view;
  }

  Draws draws;
  Labels labels;
};

}  // namespace

TEST_CASE("sequential: it finds the class without labels, with the same bits on any threads") {
  const PartlyLabelled data(3);
  const SequentialSummary fit = fit_sequential(data.samples(), {}, on_threads(1));
  CHECK(fit.n_new_classes == 1);
  CHECK(identical(Predictor(fit.mixture, fit.grouping).predict(data.draws.values),
                  data.draws.labels));
  check_close(fit_sequential(data.samples(), {}, on_threads(3)).mixture, fit.mixture, 0);
}

TEST_CASE("sequential: Bartlett's updates give the inverse of the scatter of the decisions") {
  const PartlyLabelled data(5);
  const SequentialSummary fit = fit_sequential(data.samples(), {.consolidate = false});
  Matrix scatter = Matrix::Zero(5, 5);
  for (Index row = 0; row < fit.decisions.size(); ++row) {
    if (fit.decisions[row] == kNoLabel) continue;
    const Vector offset = data.draws.values.row(row) - fit.classes.means.row(fit.decisions[row]);
    scatter += offset.lazyProduct(offset.transpose());
  }
  CHECK(error(fit.inverse_scatter.lazyProduct(scatter), Matrix::Identity(5, 5)) < 1e-9);
}

TEST_CASE("sequential: in two columns the chi-square tail is exp(-distance / 2)") {
  const PartlyLabelled data(2);
  const NormalClasses classes = fit_sequential(data.samples()).classes;
  const Matrix factor = slow::cholesky(classes.covariance);
  const Matrix x = data.draws.values.topRows(37);
  Vector expected = Vector::Zero(37);
  for (Index j = 0; j < classes.means.rows(); ++j) {
    const Matrix whitened = slow::solve(factor, (x.rowwise() - classes.means.row(j)).transpose());
    const Vector distances =
        classes.sizes[j] / (classes.sizes[j] + 1) * whitened.colwise().squaredNorm();
    expected = expected.array().max((-0.5 * distances).array().exp());
  }
  CHECK(error(TailProbability(classes)(x), expected) < 1e-10);
}

TEST_CASE("sequential: bad arguments are refused") {
  const PartlyLabelled data(2);
  CHECK_REFUSED(fit_sequential(data.draws.values), "label");
  CHECK_REFUSED(fit_sequential(data.samples(), {.upper = 2}), "upper");
  CHECK_REFUSED(fit_sequential(data.samples(), {.lower = kNaN}), "lower");
  CHECK_REFUSED(fit_sequential(data.samples(), {.max_new_classes = -1}), "max_new_classes");
  CHECK_THROWS_AS(TailProbability(NormalClasses{}), std::invalid_argument);
}

}  // namespace mixscout::tests
