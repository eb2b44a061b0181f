#include "estimators/online/stepwise.hpp"

#include <algorithm>

#include "base/covariance.hpp"
#include "data/table.hpp"
#include "em/e_step.hpp"
#include "em/m_step.hpp"
#include "engine/value_checks.hpp"
#include "mixscout/limits.hpp"

namespace mixscout {
namespace {

/// Correlations are kept as long as any model on offer could come to need them, unless the data
/// is wide.
MomentOrder order_of(const Stream& stream) {
  const Mixture& mixture = stream.summary.mixture;
  if (!has_covariances(mixture)) return moment_order(mixture);
  const std::vector<CovarianceModel>& models = stream.options.covariance_models;
  const bool are_diagonal =
      mixture.model.is_diagonal() &&
      (mixture.n_columns() > kMaxNarrowColumns ||
       (!models.empty() && std::ranges::all_of(models, &CovarianceModel::is_diagonal)));
  return are_diagonal ? MomentOrder::diagonal : MomentOrder::full;
}

Prior prior_of(const Stream& stream) {
  return {.floor = stream.floor, .automatic = !stream.options.reg_covar};
}

/// For the running statistics, whose scatters include the floor already.
Objective objective_of_statistics(const Stream& stream, Index n_columns) {
  Objective objective{.prior = prior_of(stream)};
  if (has_covariances(stream.summary.mixture)) objective.prior.floor.setZero(n_columns);
  return objective;
}

/// The log-likelihood of the moments' rows, given their components, up to a constant.
double complete_log_likelihood(const Statistics& statistics, const Mixture& mixture) {
  double deviance = 0;
  for (Index j = 0; j < mixture.n_components(); ++j) {
    const Moments& moments = statistics.components[j];
    const Matrix covariance = Covariance(mixture.covariances[j]).in_form(form_of(mixture.model));
    const Matrix scatter = Covariance(moments.scatter).in_form(Covariance(covariance).form());
    deviance += (moments.mass * Covariance(covariance).log_determinant()) +
                Covariance(covariance).inverse().cwiseProduct(scatter).sum();
  }
  return -0.5 * deviance;
}

}  // namespace

Statistics statistics_of(const Stream& stream, const Samples& rows, Runtime& runtime) {
  const bool is_hard = stream.options.algorithm == Algorithm::cem;
  Statistics statistics = e_step(
      RowSet(rows, check_weights_and_labels(rows), stream.survey.has_missing.any(), runtime),
      {.prior = prior_of(stream)}, stream.summary.mixture,
      {.assignment = is_hard ? Assignment::hard : Assignment::soft, .order = order_of(stream)});
  for (Moments& moments : statistics.components) {
    if (moments.scatter.size() > 0) add_to_diagonal(moments.scatter, moments.mass * stream.floor);
    if (moments.probes.size() > 0)
      moments.products += (moments.mass * stream.floor).asDiagonal() * moments.probes;
  }
  return statistics;
}

Statistics implied_statistics(const Stream& stream) {
  const Mixture& mixture = stream.summary.mixture;
  Statistics shares;
  for (Index j = 0; j < mixture.n_components(); ++j)
    shares.components.push_back(implied_moments(mixture, j, mixture.weights[j], order_of(stream)));
  shares.background_mass = mixture.noise ? mixture.noise->weight : 0;
  return scaled(std::move(shares), stream.summary.n_rows);
}

Statistics scaled(Statistics statistics, double factor) {
  for (Moments& moments : statistics.components) moments *= factor;
  statistics.background_mass *= factor;
  statistics.log_likelihood *= factor;
  statistics.uncertainty *= factor;
  return statistics;
}

void estimate_model(Stream& stream) {
  Mixture& mixture = stream.summary.mixture;
  if (mixture.noise) {
    mixture.noise->lower = mixture.noise->lower.cwiseMin(stream.survey.minimum);
    mixture.noise->upper = mixture.noise->upper.cwiseMax(stream.survey.maximum);
  }
  m_step(objective_of_statistics(stream, mixture.n_columns()),
         scaled(stream.statistics, weight_scale_of(stream.survey)), mixture);
}

void choose_covariance_model(Stream& stream, const std::vector<CovarianceModel>& models) {
  Mixture& mixture = stream.summary.mixture;
  if (!has_covariances(mixture) || models.size() < 2) return;
  // On wide data the running statistics are enough for their own model only.
  if (mixture.n_columns() > kMaxNarrowColumns) return;
  const std::vector<Index> columns = mixture.informative_columns.empty()
                                         ? first_indices(mixture.n_columns())
                                         : mixture.informative_columns;
  const double n_rows = stream.effective_rows * weight_scale_of(stream.survey);
  Statistics statistics = scaled(stream.statistics, n_rows / stream.summary.n_rows);
  for (Moments& moments : statistics.components) {
    moments.mean = take(moments.mean, columns);
    moments.scatter = Covariance(moments.scatter).restricted(columns);
  }
  const Mixture part = restricted(mixture, columns);
  const auto criterion_of = [&](CovarianceModel model) {
    Mixture trial = part;
    trial.model = model;
    trial.known = mixture.known;
    for (Matrix& covariance : trial.covariances)
      covariance = Covariance(covariance).in_form(form_of(model));
    m_step(objective_of_statistics(stream, std::ssize(columns)), statistics, trial);
    return criterion_value(stream.options.criterion, complete_log_likelihood(statistics, trial), 0,
                           trial.n_parameters(), std::max(n_rows, 2.0));
  };
  std::vector<double> criteria(models.size());
  std::ranges::transform(models, criteria.begin(), criterion_of);
  mixture.model = models[std::ranges::min_element(criteria) - criteria.begin()];
  for (Matrix& covariance : mixture.covariances) {
    covariance = Covariance(covariance).in_form(form_of(mixture.model));
  }
  estimate_model(stream);
}

}  // namespace mixscout
