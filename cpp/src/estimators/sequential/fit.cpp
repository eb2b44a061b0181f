#include <algorithm>
#include <cmath>

#include "base/covariance.hpp"
#include "base/indexing.hpp"
#include "base/require.hpp"
#include "engine/access.hpp"
#include "engine/value_checks.hpp"
#include "estimators/classifier/classifier.hpp"
#include "estimators/sequential/canonical.hpp"
#include "estimators/sequential/outset.hpp"
#include "estimators/sequential/passes.hpp"
#include "mixscout/limits.hpp"

namespace mixscout {
namespace {

using namespace sequential;

constexpr double kMostThresholdSteps = 1000;
/// A new class lies at least this many deviations from all others.
constexpr double kLeastSeparation = 3;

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
  check_limits(sizes.size() + std::min(options.max_new_classes, samples.rows), samples.columns);
  return prepared;
}

/// The class of least distance is the most probable one when each has the covariance of a new row
/// about its estimated mean, and a weight that undoes the difference in volume.
Mixture last_step(const Outset& outset, const Prepared& prepared) {
  const RunningClasses& classes = outset.classes;
  const Matrix product = outset.root * classes.scatter() * outset.root.transpose();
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
  for (Index j = 0; j < prepared.survey.class_weights.size(); ++j) mixture.classes[j] = j;
  return prepared.profile.map.restore(mixture);
}

SequentialSummary follow_book(const Samples& samples, const SequentialOptions& options,
                              Runtime& runtime) {
  const Prepared prepared = prepare_labelled(samples, options, runtime);
  Outset outset = outset_of(samples, prepared, false, runtime);
  RunningClasses& classes = outset.classes;
  SequentialSummary summary;
  summary.n_known_classes = classes.count();
  Passes passes =
      run_passes(outset.rows, first_indices(outset.rows.rows()), options, classes, runtime);
  summary.n_new_classes = classes.count() - summary.n_known_classes;
  summary.termination = runtime.termination(Termination::converged);
  summary.history = std::move(passes.history);
  summary.decisions = Eigen::Map<const Labels>(samples.labels.data(), samples.rows);
  summary.decisions(outset.sources) = passes.decisions;
  const Matrix whitener = Factor(outset.root).inverse();
  summary.inverse_scatter = whitener.transpose() * classes.inverse() * whitener;
  summary.mixture = last_step(outset, prepared);
  summary.grouping.groups = Labels::LinSpaced(classes.count(), 0, classes.count() - 1);
  summary.classes = {
      options.distribution, summary.mixture.means,
      classes.sizes(),      summary.mixture.covariance(0) / (1 + (1 / classes.sizes()[0])),
      classes.freedom(),    summary.mixture.informative_columns};
  return summary;
}

/// Runs the passes, nearest rows first, and returns the centres of the classes that they found.
Matrix propose(const Samples& samples, const SequentialOptions& options,
               std::vector<SequentialPass>& history, Runtime& runtime) {
  const Prepared prepared = prepare_labelled(samples, options, runtime);
  Outset outset = outset_of(samples, prepared, true, runtime);
  const Index n_known = outset.classes.count();
  std::vector<Index> order = first_indices(outset.rows.rows());
  Vector distances(outset.rows.rows());
  runtime.parallel_for(
      distances.size(),
      [&](Index row) { distances[row] = outset.classes.nearest(&outset.rows(row, 0)).distance; },
      false);
  std::ranges::stable_sort(order, {}, [&](Index row) { return distances[row]; });
  history = run_passes(outset.rows, order, options, outset.classes, runtime).history;
  const Matrix founded = outset.means().bottomRows(outset.classes.count() - n_known);
  return prepared.profile.map.restore(founded);
}

/// The components that are no strays.
NormalClasses classes_of(const SequentialSummary& fit, Distribution distribution, double n_rows) {
  const Mixture& mixture = fit.mixture;
  std::vector<Index> kept = first_indices(mixture.n_components());
  if (fit.grouping.strays.size() > 0)
    std::erase_if(kept, [&](Index j) { return fit.grouping.strays[j]; });
  const Index least_freedom = mixture.n_columns() + 2;
  return {distribution,
          take_rows(mixture.means, kept),
          (n_rows * take(mixture.weights, kept)).cwiseMax(1),
          mixture.covariance(0),
          std::max(n_rows - static_cast<double>(mixture.n_components()),
                   static_cast<double>(least_freedom)),
          mixture.informative_columns};
}

SequentialSummary consolidate(const Samples& given, const SequentialOptions& options,
                              Runtime& runtime) {
  const Table table = canonical_copy(given, survey_for_fit(given, {}, runtime), runtime);
  const Samples samples = table.samples();
  SequentialSummary summary;
  const GroupRules rules{.least_distance = kLeastSeparation,
                         .proposed = propose(samples, options, summary.history, runtime)};
  ClassifierOptions deciding;
  deciding.mixture.covariance_models = {CovarianceModel::parse("EEE")};
  deciding.mixture.seed = options.seed;
  ClassifierSummary fit = fit_classifier(samples, deciding, rules, runtime);
  if (fit.n_new_classes > options.max_new_classes) {
    deciding.n_new_classes = options.max_new_classes;
    fit = fit_classifier(samples, deciding, rules, runtime);
  }
  summary.mixture = std::move(fit.mixture.mixture);
  summary.grouping = std::move(fit.grouping);
  summary.n_known_classes = fit.n_known_classes;
  summary.n_new_classes = fit.n_new_classes;
  summary.termination = fit.mixture.termination;
  summary.classes = classes_of(summary, options.distribution, fit.mixture.n_rows);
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
