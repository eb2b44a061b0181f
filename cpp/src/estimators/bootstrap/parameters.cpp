// The plan is made once, from the rows as they are, so that the repeats in a resample are neither
// ties nor evidence.
#include "em/iterate.hpp"
#include "estimators/bootstrap/resampling.hpp"
#include "estimators/mixture/fitting.hpp"
#include "search/given_start.hpp"

namespace mixscout {
namespace {

using namespace resampling;

/// In log-likelihood, whatever the number of rows: a parameter that is one standard error from its
/// optimum costs 1/2. Stopping much sooner would hold the estimates near the start.
constexpr double kTolerancePerParameter = 1e-4;
constexpr Index kMostSteps = 1000;
/// Components are matched on so many rows.
constexpr Index kMatchedRows = 2048;
/// Added to a component's similarity to the one that started from it, to settle near ties.
constexpr double kLoyalty = 0.01;

Plan plan_from(const Mixture& fitted, MixtureOptions options, const Table& rows, Runtime& runtime) {
  options.family = fitted.family;
  options.tails = fitted.tails;
  options.columns = fitted.columns;
  options.equal_weights = fitted.equal_weights;
  options.noise = fitted.noise.has_value();
  options.n_components = fitted.n_components();
  options.max_components.reset();
  options.min_component_size.reset();
  if (has_covariances(fitted)) options.covariance_models = {fitted.model};
  options.seeding = Seeding::automatic;
  options.start = {};
  options.start.mixture = fitted;
  Plan plan = make_plan(rows.samples(), options, runtime);
  if (!fitted.outlier_rule) plan.objective.outlier_log_widths = {};
  return plan;
}

/// Columns of unit length, so that their products are cosines.
Matrix memberships(const Plan& plan, const RowSet& rows, const Mixture& mixture) {
  Matrix shares = rows.table()->weights.cwiseSqrt().asDiagonal() *
                  responsibilities(rows, plan.objective, mixture).leftCols(mixture.n_components());
  for (auto column : shares.colwise()) column.normalize();
  return shares;
}

Mixture refitted_to(const Plan& plan, const RowSet& rows, const Mixture& start) {
  const Assignment assignment =
      plan.options.algorithm == Algorithm::cem ? Assignment::hard : Assignment::soft;
  Fit fit;
  fit.mixture = start;
  e_step(rows, plan.objective, fit, {.assignment = assignment});
  iterate(rows, plan.objective, fit,
          {.max_steps = kMostSteps,
           .assignment = assignment,
           .tolerance = kTolerancePerParameter * static_cast<double>(start.n_parameters() + 1),
           .accelerate_after = 0,
           .spares_starved = true,
           .stage = std::nullopt});
  return std::move(fit.mixture);
}

}  // namespace

std::vector<Mixture> bootstrap_mixture(const Samples& samples, const Mixture& fitted,
                                       const MixtureOptions& options,
                                       const BootstrapOptions& bootstrap, const Control& control) {
  fitted.validate();
  const Index k = fitted.n_components();
  check_count(bootstrap, (2 * fitted.means.size()) + fitted.probabilities.size() +
                             (fitted.covariances.empty() ? 0 : k * fitted.covariances[0].size()));
  const Population population(samples, survey_request(fitted), false, control);
  Runtime runtime(control);
  const Plan plan = plan_from(fitted, options, population.table(), runtime);
  const ColumnMap& map = plan.profile().map;
  const Table judges = map.drop(population.table().thinned(kMatchedRows));
  const RowSet judged(judges, *plan.prepared, runtime);
  Random unused(0);
  const Mixture start = starting_mixture(plan, judged, plan.models[0], unused);
  const Matrix own = memberships(plan, judged, start);

  std::vector<Mixture> replicates(bootstrap.n_resamples);
  for_each_resample(bootstrap, control, [&](Index index, Random& random, const Control& alone) {
    Runtime inner(alone);
    const Table table = map.drop(population.resample(random));
    const Mixture refit = refitted_to(plan, RowSet(table, *plan.prepared, inner), start);
    Matrix similarities =
        own.transpose() * memberships(plan, RowSet(judges, *plan.prepared, inner), refit);
    similarities.diagonal().array() += kLoyalty;
    similarities.diagonal().head(std::ssize(fitted.known)).array() += 1;
    replicates[index] = published(plan, with_components(refit, matched(similarities)));
  });
  return replicates;
}

}  // namespace mixscout
