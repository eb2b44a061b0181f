#include "estimators/online/stepwise.hpp"

#include <algorithm>

#include "base/spread.hpp"
#include "data/table.hpp"
#include "em/maximise.hpp"
#include "engine/access.hpp"
#include "model/family.hpp"
#include "model/mixture_density.hpp"

namespace mixscout {
namespace {

/// Correlations are kept as long as any model on offer could come to need them.
MomentOrder order_of(const Stream& stream) {
  const Mixture& mixture = stream.summary.mixture;
  if (mixture.family != Family::gaussian) return MomentOrder::means;
  const std::vector<CovarianceModel>& models = stream.options.covariance_models;
  const bool are_diagonal = mixture.model.is_diagonal() && !models.empty() &&
                            std::ranges::all_of(models, &CovarianceModel::is_diagonal);
  return are_diagonal ? MomentOrder::diagonal : MomentOrder::full;
}

bool has_automatic_floor(const Stream& stream) {
  return stream.options.family == Family::gaussian && !stream.options.reg_covar;
}

Regulariser regulariser_of(const Stream& stream, Index n_columns) {
  if (stream.options.family != Family::gaussian) return {.floor = stream.floor};
  return {.floor = Vector::Zero(n_columns), .automatic = has_automatic_floor(stream)};
}

/// The log-likelihood of the moments' rows, given their components, up to a constant.
double complete_log_likelihood(const Statistics& statistics, const Mixture& mixture) {
  double deviance = 0;
  for (Index j = 0; j < mixture.n_components(); ++j) {
    const Moments& moments = statistics.components[j];
    const Matrix& covariance = mixture.covariances[j];
    const Matrix scatter = in_form(moments.scatter, is_diagonal(covariance));
    deviance += (moments.mass * log_determinant(covariance)) +
                inverse_of(covariance).cwiseProduct(scatter).sum();
  }
  return -0.5 * deviance;
}

}  // namespace

Statistics expect(const Stream& stream, const Samples& rows, Runtime& runtime) {
  const Mixture& mixture = stream.summary.mixture;
  PassRequest request;
  request.density = density_of(mixture, has_automatic_floor(stream) ? stream.floor : Vector());
  const FamilyRules& rules = rules_of(mixture.family);
  request.density.allows_float32 = rules.allows_float32(mixture, request.density);
  if (request.density.background == Background::outliers && !mixture.informative_columns.empty()) {
    // The rule is for the informative columns, and the others add their own density to every row.
    const Density part = density_of(restricted(mixture, mixture.informative_columns));
    request.density.background_log_density +=
        (rules.log_peaks(request.density) - rules.log_peaks(part)).minCoeff();
  }
  if (stream.options.algorithm == Algorithm::cem) request.assignment = Assignment::hard;
  request.order = order_of(stream);
  request.expect_missing = stream.survey.has_missing.any();
  Statistics statistics = ask(rows, request, runtime);
  for (Moments& moments : statistics.components) {
    if (moments.scatter.size() > 0) add_to_diagonal(moments.scatter, moments.mass * stream.floor);
  }
  return statistics;
}

Statistics implied_statistics(const Stream& stream) {
  const Mixture& mixture = stream.summary.mixture;
  Statistics shares;
  for (Index j = 0; j < mixture.n_components(); ++j) {
    Moments& moments = shares.components.emplace_back();
    moments.mass = mixture.weights[j];
    moments.mean = mixture.means.row(j);
    if (mixture.family != Family::gaussian) continue;
    moments.scatter =
        moments.mass * in_form(mixture.covariances[j], order_of(stream) == MomentOrder::diagonal);
  }
  shares.background_mass = mixture.noise ? mixture.noise->weight : 0;
  return scaled(std::move(shares), stream.summary.n_rows);
}

Statistics scaled(Statistics statistics, double factor) {
  for (Moments& moments : statistics.components) {
    moments.mass *= factor;
    moments.scatter *= factor;
  }
  statistics.background_mass *= factor;
  statistics.log_likelihood *= factor;
  statistics.uncertainty *= factor;
  return statistics;
}

void maximise(Stream& stream) {
  Mixture& mixture = stream.summary.mixture;
  if (mixture.noise) {
    mixture.noise->lower = mixture.noise->lower.cwiseMin(stream.survey.minimum);
    mixture.noise->upper = mixture.noise->upper.cwiseMax(stream.survey.maximum);
  }
  maximise(scaled(stream.statistics, weight_scale_of(stream.survey)),
           regulariser_of(stream, mixture.n_columns()), mixture);
}

void choose_covariance_model(Stream& stream, const std::vector<CovarianceModel>& models) {
  Mixture& mixture = stream.summary.mixture;
  if (mixture.family != Family::gaussian || models.size() < 2) return;
  const std::vector<Index> columns = mixture.informative_columns.empty()
                                         ? first_indices(mixture.n_columns())
                                         : mixture.informative_columns;
  const double n_rows = stream.effective_rows * weight_scale_of(stream.survey);
  Statistics statistics = scaled(stream.statistics, n_rows / stream.summary.n_rows);
  for (Moments& moments : statistics.components) {
    moments.mean = take(moments.mean, columns);
    moments.scatter = restricted(moments.scatter, columns);
  }
  const Mixture part = restricted(mixture, columns);
  const auto criterion_of = [&](CovarianceModel model) {
    Mixture trial = part;
    trial.model = model;
    for (Matrix& covariance : trial.covariances)
      covariance = in_form(covariance, model.is_diagonal());
    maximise(statistics, regulariser_of(stream, std::ssize(columns)), trial);
    return criterion_value(stream.options.criterion, complete_log_likelihood(statistics, trial), 0,
                           trial.n_parameters(), std::max(n_rows, 2.0));
  };
  std::vector<double> criteria(models.size());
  std::ranges::transform(models, criteria.begin(), criterion_of);
  mixture.model = models[std::ranges::min_element(criteria) - criteria.begin()];
  for (Matrix& covariance : mixture.covariances) {
    covariance = in_form(covariance, mixture.model.is_diagonal());
  }
  maximise(stream);
}

}  // namespace mixscout
