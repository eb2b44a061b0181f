#include "estimators/classifier/tails.hpp"

#include <algorithm>
#include <cmath>

#include "base/covariance.hpp"
#include "base/require.hpp"
#include "em/e_step.hpp"
#include "estimators/classifier/folds.hpp"
#include "estimators/classifier/referee.hpp"
#include "model/components.hpp"

namespace mixscout::classifier {
namespace {

/// A law matches its class's median distance, and the distance that has this tail.
constexpr double kMatchedTail = 0.01;
/// Each of the two is drawn toward that of all classes, as if by so many rows.
constexpr double kRowsForMedian = 5;
constexpr double kRowsForTail = 1 / kMatchedTail;
/// The heaviest tails, and those that cannot be told from a normal's.
constexpr double kLeastFreedom = 0.5;
constexpr double kMostFreedom = 1e6;
/// Keeps a squared distance finite.
constexpr double kFarthest = 1e250;

/// TailLaw is Hotelling's, which is F times the number of columns and this.
double hotelling_factor(Index d, double freedom) {
  return (freedom + static_cast<double>(d) - 1) / freedom;
}

TailLaw law_of(Index d, double freedom) {
  return {Distribution::f, d, freedom + static_cast<double>(d) - 1};
}

/// The degrees of freedom at which the matched quantile is `ratio` times the median.
double freedom_for(Index d, double ratio) {
  double low = kLeastFreedom;
  double high = kMostFreedom;
  for (int step = 0; step < 20; ++step) {
    const double middle = std::sqrt(low * high);
    const TailLaw law = law_of(d, middle);
    (law.tail(ratio * law.quantile(0.5)) > kMatchedTail ? low : high) = middle;
  }
  return high;
}

/// The quantile of the values in `rows`, drawn toward `prior` as if that held so many more.
double shrunk_quantile(const Vector& values, const Vector& weights, const std::vector<Index>& rows,
                       double level, double prior, double prior_rows) {
  if (rows.empty()) return prior;
  const auto n = static_cast<double>(rows.size());
  return prior + (n / (n + prior_rows) * (quantile(values(rows), weights(rows), level) - prior));
}

Mixture checked_components(const ClassTails& tails, Index n_columns, Index n_classes) {
  const Mixture& components = tails.components;
  components.validate();
  require(is_elliptical(components) && !components.noise && components.n_columns() == n_columns &&
              components.classes.size() > 0 && components.classes.maxCoeff() == n_classes - 1,
          "the tails need normal components of the classes, on the informative columns");
  require(tails.scales.size() == n_classes && tails.degrees_of_freedom.size() == n_classes &&
              (tails.scales.array() > 0).all() &&
              (tails.degrees_of_freedom.array() >= kLeastFreedom).all() &&
              (tails.degrees_of_freedom.array() <= kMostFreedom).all(),
          "the tails need a positive scale and degrees of freedom for each class");
  return components;
}

}  // namespace

ClassTails fit_tails(const Plan& plan, const Sample& sample, const Mixture& mixture,
                     const Labels& classes, Runtime& runtime) {
  const Index k = mixture.n_components();
  const Index d = mixture.n_columns();
  const Index n_classes = classes.maxCoeff() + 1;
  Table table = sample.table;
  Mask outliers(table.rows());
  (void)e_step(RowSet(sample.table, *plan.prepared, runtime), plan.objective, mixture,
               {.assignment = Assignment::hard,
                .order = MomentOrder::none,
                .outputs = {.labels = table.labels.data(), .outliers = outliers.data()}});
  table.labels = outliers.select(kNoLabel, table.labels);
  const Folds folds(table, sample.completed, k);
  const Table& rows = folds.rows();
  const auto columns = static_cast<double>(d);
  const Regularisation regularisation{.pooled_rows = columns + 1,
                                      .diagonal = columns / (columns + rows.weights.sum())};
  const auto estimate = [&](Index fold) {
    const std::vector<Moments> moments = folds.kept_moments(fold);
    Mixture normal = normal_classes(moments, sample.variances, regularisation);
    for (Index j = 0; j < k; ++j) {
      if (moments[j].mass == 0) normal.means.row(j) = mixture.means.row(j);
    }
    normal.weights = mixture.weights / mixture.weights.sum();
    normal.classes = classes;
    return normal;
  };
  const auto measure = [&](Index fold, const Table& held_out) -> Matrix {
    return Distances(estimate(fold)).log_per_column(held_out.values, classes(held_out.labels));
  };
  Vector logs = folds.cross_predict(1, measure, runtime);
  const auto members = rows_by_class(classes(rows.labels), n_classes);

  // The medians come first, so that the classes' tails can be pooled relative to them.
  const double median = logs.size() > 0 ? quantile(logs, rows.weights, 0.5) : 0;
  Vector medians(n_classes);
  for (Index c = 0; c < n_classes; ++c) {
    medians[c] = shrunk_quantile(logs, rows.weights, members[c], 0.5, median, kRowsForMedian);
    logs(members[c]).array() -= medians[c];
  }
  const double reach = logs.size() > 0 ? quantile(logs, rows.weights, 1 - kMatchedTail) : 0;
  ClassTails tails{estimate(Folds::kNone), Vector(n_classes), Vector(n_classes)};
  runtime.parallel_for(n_classes, [&](Index c) {
    const double ratio = std::exp(
        shrunk_quantile(logs, rows.weights, members[c], 1 - kMatchedTail, reach, kRowsForTail));
    const double freedom = tails.degrees_of_freedom[c] = freedom_for(d, ratio);
    const TailLaw law = law_of(d, freedom);
    // Tails lighter than a normal's get its law at their median, which errs toward larger chances.
    tails.scales[c] = columns * std::exp(medians[c]) * hotelling_factor(d, freedom) *
                      std::max(1 / law.quantile(0.5), ratio / law.quantile(kMatchedTail));
  });
  return tails;
}

ClassTails normal_tails(const Mixture& mixture) {
  Mixture normal;
  normal.model = CovarianceModel::parse("VVV");
  normal.means = mixture.means;
  normal.classes = mixture.classes;
  for (Index j = 0; j < mixture.n_components(); ++j)
    normal.covariances.push_back(mixture.covariance(j));
  // Equal peaks leave each component's distances chi-square.
  const Vector log_volumes = Vector::NullaryExpr(mixture.n_components(), [&](Index j) {
    return 0.5 * Covariance(normal.covariances[j]).log_determinant();
  });
  normal.weights = softmax(log_volumes.transpose()).transpose();
  const Index n_classes = mixture.classes.maxCoeff() + 1;
  return {std::move(normal), Vector::Ones(n_classes), Vector::Constant(n_classes, kMostFreedom)};
}

TailLaws::TailLaws(const ClassTails& tails, Index n_columns, Index n_classes)
    : distances_(checked_components(tails, n_columns, n_classes)),
      scales_(tails.scales),
      freedoms_(tails.degrees_of_freedom) {
  for (const double freedom : freedoms_) laws_.push_back(law_of(n_columns, freedom));
}

Vector TailLaws::operator()(const Matrix& rows, const Labels& classes) const {
  Vector tails = distances_(rows, classes);
  for (Index i = 0; i < rows.rows(); ++i) {
    const Index c = classes[i];
    const Index d = rows.cols() - rows.row(i).array().isNaN().count();
    if (c == kNoLabel || d == 0) {
      tails[i] = d == 0 ? 1 : 0;
      continue;
    }
    const TailLaw law = d == rows.cols() ? laws_[c] : law_of(d, freedoms_[c]);
    tails[i] =
        law.tail(std::min(tails[i] / scales_[c], kFarthest) * hotelling_factor(d, freedoms_[c]));
  }
  return tails;
}

}  // namespace mixscout::classifier
