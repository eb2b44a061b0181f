#include <algorithm>
#include <cmath>

#include "base/covariance.hpp"
#include "base/indexing.hpp"
#include "base/require.hpp"
#include "em/iterate.hpp"
#include "engine/access.hpp"
#include "engine/value_checks.hpp"
#include "estimators/classifier/study.hpp"
#include "estimators/mixture/fitting.hpp"
#include "estimators/sequential/canonical.hpp"
#include "estimators/sequential/outset.hpp"
#include "estimators/sequential/passes.hpp"
#include "mixscout/limits.hpp"

namespace mixscout {
namespace {

using namespace sequential;

constexpr double kMostThresholdSteps = 1000;

void check_arguments(const Samples& samples, const SequentialOptions& options) {
  check_shape(samples);
  require(samples.weights.empty(),
          "the sequential classifier visits single rows, and takes no weights");
  require(options.upper >= 0 && options.upper <= 1, "upper must be from 0 to 1, not ",
          options.upper);
  require(options.lower >= 0 && options.lower <= options.upper, "lower must be from 0 to upper (",
          options.upper, "), not ", options.lower);
  require(options.upper_step >= 0 && options.upper_step <= 1,
          "upper_step must be from 0 to 1, not ", options.upper_step);
  require(options.lower_step >= 0 && options.lower_step <= 1,
          "lower_step must be from 0 to 1, not ", options.lower_step);
  require(options.upper - options.lower <=
              kMostThresholdSteps * (options.upper_step + options.lower_step),
          "upper_step and lower_step must bring upper and lower together in at most ",
          kMostThresholdSteps, " steps");
  require(options.max_new_classes >= 0 && options.max_new_classes < kMaxComponents,
          "max_new_classes must be from 0 to the limit of ", kMaxComponents - 1, ", not ",
          options.max_new_classes);
}

Prepared prepare_labelled(const Samples& samples, const SequentialOptions& options,
                          Runtime& runtime) {
  Preparation preparation;
  // The sample serves only to learn about the columns.
  preparation.table_rows = std::max<Index>(1024, 4 * samples.columns);
  preparation.survey.n_sampled = 2 * preparation.table_rows;
  preparation.survey.seed = options.seed;
  Prepared prepared = prepare(samples, preparation, runtime);
  const Vector& sizes = prepared.survey.class_weights;
  require(sizes.size() > 0, "no row is labelled: label at least one row of each known class");
  for (Index j = 0; j < sizes.size(); ++j)
    require(sizes[j] > 0, "class ", j, " has no labelled row");
  check_matrix_limit(sizes.size() + std::min(options.max_new_classes, samples.rows),
                     samples.columns);
  return prepared;
}

/// The class of least distance is the most probable one when each has the covariance of a new row
/// about its estimated mean, and a weight that undoes the difference in volume.
Mixture last_step(const Outset& outset, Index n_known) {
  const Matrix& root = outset.rows.root();
  const RunningClasses& classes = outset.classes;
  const Matrix product = root * classes.scatter() * root.transpose();
  const Matrix covariance = (product + product.transpose()) / (2 * classes.freedom());
  const Vector inflations = 1 + classes.sizes().array().inverse();
  Mixture mixture;
  mixture.model = CovarianceModel::parse("VEE");
  mixture.means = outset.means();
  for (const double inflation : inflations)
    mixture.covariances.emplace_back(inflation * covariance);
  mixture.weights = inflations.array().pow(static_cast<double>(covariance.rows()) / 2);
  mixture.weights /= mixture.weights.sum();
  mixture.classes = Labels::Constant(classes.count(), kNoLabel);
  for (Index j = 0; j < n_known; ++j) mixture.classes[j] = j;
  return mixture;
}

SequentialSummary follow_book(const Samples& samples, const SequentialOptions& options,
                              Runtime& runtime) {
  const Prepared prepared = prepare_labelled(samples, options, runtime);
  Outset outset = books_outset(samples, prepared, runtime);
  RunningClasses& classes = outset.classes;
  SequentialSummary summary;
  summary.n_known_classes = classes.count();
  Passes passes = run_passes(outset.rows, options, classes, runtime);
  summary.n_new_classes = classes.count() - summary.n_known_classes;
  summary.termination = runtime.termination(Termination::converged);
  summary.history = std::move(passes.history);
  summary.decisions = Eigen::Map<const Labels>(samples.labels.data(), samples.rows);
  summary.decisions(outset.rows.sources()) = passes.decisions;
  const Matrix whitener = Factor(outset.rows.root()).inverse();
  summary.inverse_scatter = whitener.transpose() * classes.inverse() * whitener;
  summary.mixture = prepared.profile.map.restore(last_step(outset, summary.n_known_classes));
  summary.grouping.groups = Labels::LinSpaced(classes.count(), 0, classes.count() - 1);
  summary.classes = {
      options.distribution, summary.mixture.means,
      classes.sizes(),      summary.mixture.covariance(0) / (1 + (1 / classes.sizes()[0])),
      classes.freedom(),    summary.mixture.informative_columns};
  return summary;
}

/// The evidence founds the new classes, the passes grow all classes, and EM starts from there.
SequentialSummary consolidate(const Samples& given, const SequentialOptions& options,
                              Runtime& runtime) {
  const Table rows = canonical_sample(given, survey_for_fit(given, {}, runtime), runtime);
  MixtureOptions deciding;
  deciding.seed = options.seed;
  const Plan plan = make_plan(rows.samples(), deciding, runtime,
                              {.proportions = Proportions::automatic,
                               .sample_rows = classifier::kSampleRows,
                               .stands_for = static_cast<double>(given.rows),
                               .samples_wide_data = true});
  check_matrix_limit(plan.n_classes, given.columns);
  classifier::Study found =
      classifier::study(plan, rows.samples(), runtime, {}, options.max_new_classes);
  SequentialSummary summary;
  summary.n_known_classes = plan.n_classes;
  summary.n_new_classes = std::ssize(found.discovery.classes);
  const Index k = plan.n_classes + summary.n_new_classes;

  Table seeded = found.discovery.seeded(found.sample.table, plan.n_classes);
  Objective objective = plan.objective;
  if (plan.has_costly_gaps()) {
    // The filled cells lack their variance, which the floor makes up.
    const Vector missing = seeded.values.array().isNaN().cast<double>().colwise().mean();
    objective.prior.floor += missing.cwiseProduct(found.sample.variances.local);
    seeded.values = found.sample.completed;
  }
  Outset outset =
      consolidating_outset(seeded, k, plan.profile(), found.sample.variances.local, runtime);
  SequentialOptions growing = options;
  growing.max_new_classes = 0;
  summary.history = run_passes(outset.rows, growing, outset.classes, runtime).history;
  if (!summary.history.empty()) summary.history[0].founded = summary.n_new_classes;
  summary.new_classes = std::move(found.discovery.classes);

  Fit fit;
  fit.mixture = last_step(outset, k);
  fit.mixture.model = CovarianceModel::parse("EEE");
  std::ranges::fill(fit.mixture.covariances, Matrix(fit.mixture.covariances[0]));
  fit.mixture.weights = outset.classes.sizes() / outset.classes.sizes().sum();
  const RowSet table(seeded, *plan.prepared, runtime);
  e_step(table, objective, fit);
  const Status status = iterate(table, objective, fit,
                                {.max_steps = deciding.max_iter,
                                 .tolerance = deciding.tol * table.weight(),
                                 .accelerate_after = 0,
                                 .stage = Stage::em});
  summary.termination = runtime.termination(status == Status::max_steps ? Termination::max_iter
                                                                        : Termination::converged);
  summary.mixture = published(plan, std::move(fit.mixture));
  summary.grouping.groups = Labels::LinSpaced(k, 0, k - 1);
  const auto least_freedom = static_cast<double>(given.columns + 2);
  summary.classes = {options.distribution,
                     summary.mixture.means,
                     (table.weight() * summary.mixture.weights).cwiseMax(1),
                     summary.mixture.covariance(0),
                     std::max(table.weight() - static_cast<double>(k), least_freedom),
                     summary.mixture.informative_columns};
  return summary;
}

}  // namespace

SequentialSummary fit_sequential(const Samples& samples, const SequentialOptions& options,
                                 const Control& control) {
  check_arguments(samples, options);
  require(std::ssize(samples.labels) == samples.rows,
          "the samples have no labels: give one for each row, with kNoLabel for the unlabelled");
  Runtime runtime(control);
  return options.consolidate ? consolidate(samples, options, runtime)
                             : follow_book(samples, options, runtime);
}

}  // namespace mixscout
