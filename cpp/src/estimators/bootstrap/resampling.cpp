#include "estimators/bootstrap/resampling.hpp"

#include <algorithm>
#include <numbers>

#include "base/indexing.hpp"
#include "base/require.hpp"
#include "data/evidence.hpp"
#include "data/prepared.hpp"
#include "model/draws.hpp"

namespace mixscout::resampling {
namespace {

/// 1 GiB of doubles.
constexpr Index kMostValues = Index{1} << 27;
constexpr Index kMostResamples = 1'000'000;
/// Beyond so many observations, the number that is kept is taken to be normal.
constexpr double kMostSingleDraws = 64;

double draw_kept(double n_observations, Random& random) {
  if (n_observations > kMostSingleDraws) {
    const double radius = std::sqrt(2 * random.exponential());
    const double normal = radius * std::cos(2 * std::numbers::pi * random.uniform());
    const double mean = kKeptShare * n_observations;
    return std::clamp(std::round(mean + (normal * std::sqrt(mean * (1 - kKeptShare)))), 0.0,
                      n_observations);
  }
  double kept = 0;
  for (Index i = 0; i < std::lround(n_observations); ++i)
    kept += random.uniform() < kKeptShare ? 1 : 0;
  return kept;
}

Table reweighted(const Table& table, const Vector& weights) {
  std::vector<Index> rows = first_indices(table.rows());
  std::erase_if(rows, [&](Index row) { return weights[row] == 0; });
  Table part = table.subset(rows);
  part.weights = take(weights, rows);
  return part;
}

void keep_every_class(const Table& table, Vector& weights, Random& random) {
  if (table.labels.size() == 0) return;
  std::vector<bool> is_kept(table.labels.maxCoeff() + 1);
  for (Index row = 0; row < table.rows(); ++row) {
    if (table.labels[row] != kNoLabel && weights[row] > 0) is_kept[table.labels[row]] = true;
  }
  for (Index c = 0; c < std::ssize(is_kept); ++c) {
    if (is_kept[c]) continue;
    const Index row = random.choose((table.labels.array() == c).select(table.weights, 0));
    if (row >= 0) weights[row] = table.weights[row];
  }
}

}  // namespace

Population::Population(const Samples& samples, SurveyRequest request, bool with_labels,
                       const Control& control) {
  Runtime runtime(control);
  request.n_sampled = samples.rows;
  const Prepared prepared =
      prepare(samples, {.survey = std::move(request), .redundancy = Redundancy::copies}, runtime);
  table_ = table_from(prepared.survey, samples.rows, with_labels);
  if (are_single_rows(table_.weights)) return;
  // A search may discount a full grid too, to be safe. Here its counts stay counts.
  const Evidence evidence = evidence_of(prepared.profile.map.drop(table_));
  if (!evidence.witnesses.empty()) unit_ = evidence.unit;
}

Table Population::resample(Random& random) const {
  Vector counts = Vector::Zero(table_.rows());
  while (counts.sum() == 0) {
    for (Index row = 0; row < table_.rows(); ++row)
      counts[row] = draw_count(table_.weights[row] / unit_, random);
  }
  return reweighted(table_, counts);
}

Table Population::subsample(Random& random) const {
  Vector weights(table_.rows());
  for (Index row = 0; row < table_.rows(); ++row) {
    const double n_observations = std::max(1.0, std::round(table_.weights[row] / unit_));
    weights[row] = table_.weights[row] / n_observations * draw_kept(n_observations, random);
  }
  keep_every_class(table_, weights, random);
  return reweighted(table_, weights);
}

void check_count(const BootstrapOptions& options, Index n_values) {
  const Index most = std::min(kMostResamples, kMostValues / std::max<Index>(n_values, 1));
  require(options.n_resamples >= 2 && options.n_resamples <= most, "n_resamples must be from 2 to ",
          most, " for a model of this size, not ", options.n_resamples);
}

void for_each_resample(const BootstrapOptions& options, const Control& control,
                       const Refit& refit) {
  std::atomic<Index> n_done = 0;
  const auto report = [&] {
    if (options.on_progress) options.on_progress(n_done);
  };
  Control outer;
  outer.n_threads = control.n_threads;
  outer.poll = [&] {
    if (control.poll) control.poll();
    report();
  };
  Runtime runtime(outer);
  Control inner;
  inner.n_threads = 1;
  inner.poll = [&] { runtime.poll(); };
  runtime.parallel_for(options.n_resamples, [&](Index index) {
    Random random(derive(options.seed, index));
    refit(index, random, inner);
    ++n_done;
  });
  report();
}

std::vector<Index> matched(const Matrix& similarities) {
  const Index k = similarities.rows();
  std::vector<Index> pairs = first_indices(k * k);
  std::ranges::stable_sort(pairs, std::greater{},
                           [&](Index pair) { return similarities(pair / k, pair % k); });
  std::vector<Index> columns(k, -1);
  std::vector<bool> is_taken(k);
  for (const Index pair : pairs) {
    if (columns[pair / k] >= 0 || is_taken[pair % k]) continue;
    columns[pair / k] = pair % k;
    is_taken[pair % k] = true;
  }
  return columns;
}

}  // namespace mixscout::resampling
