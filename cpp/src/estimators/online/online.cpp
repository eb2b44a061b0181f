#include "mixscout/online.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/counter_random.hpp"
#include "base/covariance.hpp"
#include "base/require.hpp"
#include "engine/access.hpp"
#include "engine/value_checks.hpp"
#include "estimators/mixture/fitting.hpp"
#include "estimators/online/stepwise.hpp"

namespace mixscout {
namespace {

constexpr Index kKeptRows = 8192;
/// The sample may replace a model once it stands for this share of the model's weight.
constexpr double kRepresentative = 0.9;
/// The log density of a row varies by about the root of the number of columns. In those units: the
/// shortfall of a row that counts as none, and the total over the sample that calls for a review.
constexpr double kSurpriseSlack = 0.5;
constexpr double kSurpriseLimit = 100;

/// Checks the chunk, and adds it to the stream's survey. Returns its weight.
double take_in(Stream& stream, const Samples& chunk, Runtime& runtime) {
  check_shape(chunk);
  const double weight = check_weights_and_labels(chunk);
  require(chunk.rows > 0, "X has no rows");
  require(weight > 0, "X has no row of positive weight: all sample weights are zero");
  const RowSelection& held = stream.survey.sampled;
  const Index capacity = std::max(kKeptRows, 40 * stream.options.n_components.value_or(0));
  SurveyRequest request = survey_request(blank_mixture(stream.options));
  request.n_sampled = capacity;
  request.seed = derive(~stream.options.seed, ~stream.n_chunks);
  if (held.priorities.size() == capacity) {
    // Late in a stream few rows can enter the sample, and it is wasteful to select more.
    const double entering = held.priorities[capacity - 1] * weight;
    request.n_sampled = std::lround(std::min<double>(capacity, (1.5 * entering) + 32));
  }
  stream.survey += run_survey(chunk, request, runtime);
  return weight;
}

/// Keeps the floor that the sample suggests from passing what the components already have.
void set_floor(Stream& stream, const Plan& plan) {
  const Mixture& mixture = stream.summary.mixture;
  if (!has_covariances(mixture)) {
    // A rate of 0 is known, and no guide to the others.
    const Matrix positive = (mixture.means.array() > 0).select(mixture.means, 1);
    stream.floor = plan.profile()
                       .map.extend(plan.objective.prior.floor)
                       .cwiseMin(positive.colwise().minCoeff().transpose());
    return;
  }
  Vector least = Covariance(mixture.covariances[0]).variances();
  for (const Matrix& covariance : mixture.covariances)
    least = least.cwiseMin(Covariance(covariance).variances());
  // A constant column has no variance but its floor, and a dependent one needs a little of its own.
  stream.floor =
      (stream.survey.minimum.array() == stream.survey.maximum.array()).select(least, 1e-6 * least);
  stream.floor(plan.profile().map.kept) = plan.objective.prior.floor;
  if (plan.objective.prior.automatic) stream.floor = stream.floor.cwiseMin(least);
}

MixtureSummary search(const Plan& plan, const Samples& rows, Runtime& runtime) {
  MixtureSummary summary = run_plan(plan, rows, runtime);
  summary.mixture = published(plan, summary.mixture);
  return summary;
}

/// Starts the running statistics again, from a model and the rows that it was fitted to.
void adopt(Stream& stream, MixtureSummary summary, const Plan& plan, const Samples& rows,
           Runtime& runtime) {
  const double weight = summary.n_rows;
  const double total = stream.summary.n_rows;
  stream.summary = std::move(summary);
  stream.summary.n_rows = total;
  set_floor(stream, plan);
  stream.statistics = scaled(statistics_of(stream, rows, runtime), total / weight);
  stream.effective_rows = std::min(weight, total);
  stream.reviewed_log_likelihood = stream.statistics.log_likelihood / total;
}

void fit_first_chunk(Stream& stream, const Samples& chunk, Runtime& runtime) {
  const Plan plan = make_plan(chunk, stream.options, runtime);
  adopt(stream, search(plan, chunk, runtime), plan, chunk, runtime);
  stream.reviewed_weight = stream.survey.weight;
}

/// Starting labels belong to rows that are gone. The means that they led to stand in for them.
void replace_given_seeding(Stream& stream) {
  if (stream.options.seeding != Seeding::given) return;
  stream.options.seeding = Seeding::automatic;
  if (stream.options.fixed.empty()) {
    stream.options.start.means = stream.summary.mixture.means;
  } else {
    stream.options.start = {};
    stream.options.start.mixture = stream.summary.mixture;
  }
}

/// Gives the spread that they have in the sample to the columns that were redundant until now.
void restore_varying_columns(Stream& stream, const Plan& plan) {
  Mixture& mixture = stream.summary.mixture;
  const std::vector<Index>& known = mixture.informative_columns;
  const Profile& profile = plan.profile();
  if (known.empty() || profile.d() <= std::ssize(known)) return;
  Vector spread = Vector::Zero(mixture.n_columns());
  spread(profile.map.kept) = profile.scale.cwiseAbs2();
  spread(known).setZero();
  for (Index a = 0; a < spread.size() && mixture.outlier_rule; ++a) {
    if (spread[a] == 0) continue;
    mixture.outlier_rule->log_widths[a] = 0.5 * std::log(2 * std::numbers::pi * spread[a]);
    mixture.outlier_rule->log_density -= mixture.outlier_rule->log_widths[a];
  }
  const Matrix pooled = pooled_covariance(mixture);
  for (Matrix& covariance : mixture.covariances) {
    // Multiples of one matrix must stay so.
    const double volume = mixture.model.is_proportional() ? covariance(0, 0) / pooled(0, 0) : 1;
    add_to_diagonal(covariance, volume * spread);
  }
  mixture.informative_columns = profile.map.kept_if_some();
  mixture.slopes = {};
}

void step(Stream& stream, const Statistics& statistics, double weight, Runtime& runtime) {
  MixtureSummary& summary = stream.summary;
  const double step_size = weight / summary.n_rows;
  stream.effective_rows =
      1 / ((std::pow(1 - step_size, 2) / stream.effective_rows) + (step_size / summary.n_rows));
  stream.statistics += statistics;
  estimate_model(stream);
  const Stage stage = stream.options.algorithm == Algorithm::cem ? Stage::cem : Stage::em;
  summary.history = {{stream.n_chunks + 1, stage, summary.mixture.n_components(),
                      statistics.log_likelihood / weight}};
  summary.lower_bounds = {summary.history[0].objective};
  runtime.report(summary.history[0]);
  summary.termination = runtime.termination(Termination::converged);
}

/// Searches the sample, and keeps the better of its model and the stream's.
void search_again(Stream& stream, const Table& sample, Runtime& runtime) {
  const Samples rows = sample.samples();
  const Plan plan =
      make_plan(rows, stream.options, runtime,
                {.stands_for = stream.summary.n_rows * weight_scale_of(stream.survey)});
  Stream rival = stream;
  adopt(rival, search(plan, rows, runtime), plan, rows, runtime);
  // A fit to the sample flatters itself there by about half a unit for each parameter, and loses as
  // much elsewhere. The stream's own model has seen the sample too, as a share of its rows.
  const double weight = sample.weights.sum();
  const double unseen = 1 - (rival.effective_rows / stream.summary.n_rows);
  const auto n_parameters = static_cast<double>(rival.summary.mixture.n_parameters());
  const double gain = weight * (rival.reviewed_log_likelihood - stream.reviewed_log_likelihood);
  const bool holds_all = sample.is_complete && stream.survey.weight == stream.summary.n_rows;
  if ((holds_all && !runtime.stopped()) || gain > (unseen * n_parameters) + std::log(weight)) {
    stream = std::move(rival);
  } else {
    choose_covariance_model(stream, plan.models);
  }
}

/// While the sample holds every row, each review can still change the number of components.
bool is_due_for_review(const Stream& stream) {
  const Survey& survey = stream.survey;
  const bool is_early = !stream.options.n_components && survey.rows <= survey.sampled.capacity;
  return survey.weight >= (is_early ? std::numbers::sqrt2 : 2) * stream.reviewed_weight;
}

/// Adds the chunk's shortfall to the stream's surprise, and says whether that is now too great.
bool is_surprised(Stream& stream, const Statistics& statistics, double weight) {
  const double unit = std::sqrt(static_cast<double>(stream.floor.size()));
  const double expected = weight * (stream.reviewed_log_likelihood - (kSurpriseSlack * unit));
  stream.surprise = std::max(0.0, stream.surprise + expected - statistics.log_likelihood);
  const auto n_sampled = static_cast<double>(stream.survey.sampled.values.rows());
  return stream.surprise * n_sampled / stream.survey.weight > kSurpriseLimit * unit;
}

/// The sample, with the model's means where the chunks have not yet had a value.
Table sample_of(const Stream& stream) {
  Table sample = table_from(stream.survey, stream.survey.rows, false);
  for (Index a = 0; a < sample.values.cols(); ++a) {
    if (!sample.values.col(a).array().isNaN().all()) continue;
    sample.values(0, a) = stream.summary.mixture.means(0, a);
  }
  return sample;
}

void step_and_review(Stream& stream, const Samples& chunk, double weight, Runtime& runtime) {
  const Table sample = sample_of(stream);
  const MixtureOptions& options = stream.options;
  // The sample may still have fewer rows than the model has components.
  MixtureOptions unsized = options;
  unsized.n_components.reset();
  unsized.start = {};
  unsized.fixed = {};
  unsized.seeding = Seeding::automatic;
  unsized.criterion = Criterion::bic;
  const Plan columns = make_plan(sample.samples(), unsized, runtime);
  restore_varying_columns(stream, columns);
  set_floor(stream, columns);
  step(stream, statistics_of(stream, chunk, runtime), weight, runtime);

  stream.reviewed_weight = stream.survey.weight;
  stream.reviewed_log_likelihood =
      statistics_of(stream, sample.samples(), runtime).log_likelihood / sample.weights.sum();
  stream.surprise = 0;
  const bool can_search = stream.survey.weight >= kRepresentative * stream.summary.n_rows &&
                          sample.rows() >= options.n_components.value_or(1);
  if (can_search && !runtime.stopped()) search_again(stream, sample, runtime);
}

void learn(Stream& stream, const Samples& chunk, Runtime& runtime) {
  const bool has_model = stream.summary.mixture.n_components() > 0;
  if (has_model && stream.n_chunks == 0) {
    stream.statistics = implied_statistics(stream);
    stream.effective_rows = stream.summary.n_rows;
  }
  const double weight = take_in(stream, chunk, runtime);
  stream.summary.n_rows += weight;
  if (!has_model) {
    fit_first_chunk(stream, chunk, runtime);
  } else if (is_due_for_review(stream)) {
    replace_given_seeding(stream);
    step_and_review(stream, chunk, weight, runtime);
  } else if (const Statistics statistics = statistics_of(stream, chunk, runtime);
             is_surprised(stream, statistics, weight)) {
    step_and_review(stream, chunk, weight, runtime);
  } else {
    step(stream, statistics, weight, runtime);
  }
  replace_given_seeding(stream);
}

}  // namespace

Stream partial_fit(Stream stream, const Samples& chunk, const Control& control) {
  stream.validate();
  const Index n_columns = stream.summary.mixture.n_columns();
  require(n_columns == 0 || n_columns == chunk.columns, "the chunk has ", chunk.columns,
          " columns, and the model has ", n_columns);
  check_options(stream.options, chunk.columns);
  Runtime runtime(control);
  Samples rows = chunk;
  rows.labels = {};
  try {
    learn(stream, rows, runtime);
  } catch (const DataError& error) {
    if (error.row < 0 || stream.n_rows == 0 || chunk.first_row != 0) throw;
    throw DataError(join(error.what(), " (row ", stream.n_rows + error.row, " of the stream)"),
                    error.row, error.column);
  }
  ++stream.n_chunks;
  stream.n_rows += chunk.rows;
  return stream;
}

}  // namespace mixscout
