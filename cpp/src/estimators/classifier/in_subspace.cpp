#include "estimators/classifier/routes.hpp"
#include "estimators/classifier/sample.hpp"
#include "estimators/classifier/tails.hpp"
#include "estimators/mixture/fitting.hpp"
#include "estimators/wide/lifting.hpp"

namespace mixscout::classifier {

ClassifierSummary fit_in_subspace(const Plan& plan, const Data& data,
                                  std::optional<Index> n_new_classes, Runtime& runtime) {
  RowsAtHand hand(plan, data, runtime);
  Subspace subspace = subspace_of(plan, hand);
  Table& points = subspace.points;
  const Plan narrow =
      make_plan(points.samples(), plan.options, runtime,
                {.proportions = plan.objective.proportions_from_unlabelled ? Proportions::unlabelled
                                                                           : Proportions::all,
                 .least_groups = n_new_classes.value_or(0),
                 .sample_rows = kSampleRows,
                 .stands_for = plan.prepared->survey.weight});
  ClassifierSummary summary = fit_refereed(narrow, points.samples(), n_new_classes, runtime);
  summary.n_new_classes = std::ssize(summary.new_classes);
  points = narrow.profile().map.drop(std::move(points));
  subspace.projection.axes = narrow.profile().map.drop(subspace.projection.axes);

  // Each row goes to a component of the class that it is given.
  MixtureSummary& fitted = summary.mixture;
  points.labels = Classifier(summary).predict(points.samples(), within(runtime));
  const Assignments partition = Predictor(with_outlier_rule(narrow.objective, fitted.mixture))
                                    .assign(points.samples(), within(runtime));
  fitted = lifted_summary(plan, hand, partition, std::move(fitted));
  summary.committee.projection = std::move(subspace.projection);

  // A row can be far from its class in any column.
  const Sample sample = sample_of(plan, working_sample(plan), fitted.mixture, runtime);
  summary.tails = fit_tails(plan, sample, fitted.mixture, fitted.mixture.classes, runtime);
  return summary;
}

}  // namespace mixscout::classifier
