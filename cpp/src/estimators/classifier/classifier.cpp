#include "base/require.hpp"
#include "estimators/classifier/routes.hpp"
#include "estimators/classifier/sample.hpp"
#include "estimators/mixture/fitting.hpp"
#include "mixscout/limits.hpp"

namespace mixscout {
namespace {

bool states_model(const Plan& plan) {
  const MixtureOptions& options = plan.options;
  return plan.route == Route::follow || options.n_components || options.reg_covar ||
         !options.covariance_models.empty() || options.noise || options.equal_weights;
}

}  // namespace

ClassifierSummary fit_classifier(const Data& data, const ClassifierOptions& options,
                                 const Control& control) {
  using namespace classifier;
  require(options.mixture.fixed.empty(), "a classifier takes no mixture with fixed parameters");
  Runtime runtime(control);
  const Index wanted = options.n_new_classes.value_or(0);
  require(wanted >= 0 && wanted < kMaxComponents, "n_new_classes must be from 0 to the limit of ",
          kMaxComponents - 1, ", not ", wanted);
  const Plan plan = make_plan(data, options.mixture, runtime,
                              {.proportions = options.proportions,
                               .least_groups = wanted,
                               .sample_rows = kSampleRows,
                               .samples_wide_data = true});
  require(wanted == 0 || !is_fully_labelled(plan), "n_new_classes is ", wanted,
          ", but every row is labelled");
  check_limits(plan.n_classes + wanted, data.columns());
  // The committee affords full covariances somewhat beyond where wide data begins, but not gaps.
  const bool is_wide =
      plan.has_costly_gaps() || (plan.is_wide && plan.profile().d() > kMostCorrelatedColumns);
  const auto fit_default = is_wide ? fit_in_subspace : fit_refereed;
  ClassifierSummary summary = states_model(plan)
                                  ? fit_stated(plan, data, options.n_new_classes, runtime)
                                  : fit_default(plan, data, options.n_new_classes, runtime);
  summary.mixture.mixture = published(plan, std::move(summary.mixture.mixture));
  summary.n_known_classes = plan.n_classes;
  summary.n_new_classes = summary.grouping.groups.maxCoeff() + 1 - plan.n_classes;
  return summary;
}

}  // namespace mixscout
