#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>
#include <map>

#include "base/counter_random.hpp"
#include "base/require.hpp"
#include "engine/access.hpp"
#include "engine/lowest_rows.hpp"
#include "engine/value_checks.hpp"
#include "mixscout/limits.hpp"

namespace mixscout {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr Index kSampledPerClass = 256;

/// On [0, 1), and equal for equal rows.
double row_hash(const Samples& samples, Index row) {
  std::uint64_t hash = 0;
  for (Index column = 0; column < samples.columns; ++column) {
    const double value = samples(row, column);
    // Adding 0 turns -0 into 0.
    hash = derive(hash, std::isnan(value) ? 1 : std::bit_cast<std::uint64_t>(value + 0.0));
  }
  return uniform_at(hash, 0);
}

RowSelection distinct_rows(const Samples& samples, Index wanted, Runtime& runtime) {
  std::map<double, Index> found;
  for (Index row = 0; row < samples.rows && std::ssize(found) < wanted; ++row) {
    if (row % 4096 == 0) runtime.poll();
    if (samples.weight(row) > 0) found.try_emplace(row_hash(samples, row), row);
  }
  const std::vector<std::pair<double, Index>> rows(found.begin(), found.end());
  return copy_rows(samples, wanted, rows);
}

Survey blank_ranges(Index columns) {
  Survey survey;
  survey.minimum = Vector::Constant(columns, kInfinity);
  survey.maximum = Vector::Constant(columns, -kInfinity);
  survey.has_missing = Mask::Constant(columns, false);
  return survey;
}

void merge_ranges(Survey& survey, const Survey& other) {
  survey.minimum = survey.minimum.cwiseMin(other.minimum);
  survey.maximum = survey.maximum.cwiseMax(other.maximum);
  survey.has_missing = survey.has_missing.array() || other.has_missing.array();
}

void count_rows(const Samples& samples, Survey& survey) {
  survey.weight = check_weights_and_labels(samples);
  survey.rows = samples.rows - std::ranges::count(samples.weights, 0.0);
  if (samples.labels.empty()) return;
  survey.class_weights = Vector::Zero(std::ranges::max(samples.labels) + 1);
  for (Index row = 0; row < samples.rows; ++row) {
    if (samples.labels[row] >= 0) survey.class_weights[samples.labels[row]] += samples.weight(row);
  }
}

}  // namespace

Survey run_survey(const Samples& samples, const SurveyRequest& request, Runtime& runtime) {
  check_shape(samples);
  require(request.n_sampled >= 0 && request.n_distinct >= 0, "a survey's sizes cannot be negative");
  Survey survey = blank_ranges(samples.columns);
  count_rows(samples, survey);

  // The kernel checks all columns alike.
  const bool has_one_domain = request.domains.size() == 1;
  if (!has_one_domain) check_all_values(samples, request.domains, request.allow_missing, runtime);
  const kernels::ValidValues valid = valid_values(has_one_domain ? request.domains[0] : Domain());
  const kernels::Table& table = kernels::active();
  const Index block = std::clamp<Index>((1 << 17) / samples.columns, 1024, 16384);
  const Index kernel_bytes = table.ranges_workspace_bytes(samples.columns);
  const Index priority_bytes = block * Index{sizeof(double)};
  LowestRows sampled(request.n_sampled);
  std::deque<LowestRows> labelled;
  while (std::ssize(labelled) < survey.class_weights.size())
    labelled.emplace_back(kSampledPerClass);
  std::mutex merging;
  runtime.parallel_for((samples.rows + block - 1) / block, [&](Index i) {
    const Index begin = i * block;
    const Index count = std::min(block, samples.rows - begin);
    std::byte* workspace = runtime.workspace(priority_bytes + kernel_bytes);
    Survey part = blank_ranges(samples.columns);
    const bool accepted =
        table.widen_ranges(rows_of(samples), begin, begin + count, valid,
                           {part.minimum.data(), part.maximum.data(), part.has_missing.data()},
                           workspace + priority_bytes);
    if (!accepted || (!request.allow_missing && part.has_missing.any())) {
      check_values(samples, 0, begin + count, request.domains, request.allow_missing);
    }
    const std::span priorities(reinterpret_cast<double*>(workspace), count);
    table.uniforms(request.seed, samples.first_row + begin, count, priorities.data());
    for (Index row = 0; !samples.weights.empty() && row < count; ++row) {
      priorities[row] /= std::max(samples.weights[begin + row], 1e-300);
    }
    if (request.n_sampled > 0) sampled.offer(samples, begin, priorities);
    for (Index row = 0; !labelled.empty() && row < count; ++row) {
      const std::int64_t label = samples.labels[begin + row];
      if (label >= 0) labelled[label].offer(samples, begin + row, priorities.subspan(row, 1));
    }
    const std::scoped_lock lock(merging);
    merge_ranges(survey, part);
  });
  survey.sampled = sampled.select(samples);
  for (LowestRows& rows : labelled) survey.labelled.push_back(rows.select(samples));
  survey.distinct = distinct_rows(samples, request.n_distinct, runtime);
  return survey;
}

Survey run_survey(const Samples& samples, const SurveyRequest& request, const Control& control) {
  Runtime runtime(control);
  return run_survey(samples, request, runtime);
}

Survey survey_for_fit(const Data& data, const SurveyRequest& request, Runtime& runtime) {
  Survey survey = data.source != nullptr ? data.source->survey(request)
                                         : run_survey(data.samples, request, runtime);
  require(data.source != nullptr || data.samples.rows > 0, "X has no rows");
  require(survey.rows > 0, "X has no row of positive weight: all sample weights are zero");
  for (Index column = 0; column < survey.minimum.size(); ++column) {
    const double range = survey.maximum[column] - survey.minimum[column];
    if (range < 0) throw DataError(join("X has no observed value in column ", column), -1, column);
    if (range > 0 && range < 1 / kMaxMagnitude) {
      throw DataError(join("the values of column ", column, " span only ", range, "; the limit is ",
                           1 / kMaxMagnitude),
                      -1, column);
    }
  }
  const Index n_distinct = survey.distinct.values.rows();
  require(n_distinct >= request.n_distinct, "X has only ", n_distinct, " distinct row",
          n_distinct == 1 ? "" : "s", " (n_samples=", survey.rows, "), which cannot make ",
          request.n_distinct, " clusters");
  return survey;
}

Survey& Survey::operator+=(const Survey& other) {
  if (other.minimum.size() == 0) return *this;
  if (minimum.size() == 0) return *this = other;
  require(minimum.size() == other.minimum.size(), "the surveys differ in their columns");
  rows += other.rows;
  weight += other.weight;
  merge_ranges(*this, other);
  const Index n_classes = std::max(class_weights.size(), other.class_weights.size());
  class_weights.conservativeResizeLike(Vector::Zero(n_classes));
  class_weights.head(other.class_weights.size()) += other.class_weights;
  labelled.resize(n_classes);
  for (std::size_t c = 0; c < other.labelled.size(); ++c) labelled[c] += other.labelled[c];
  sampled += other.sampled;

  std::vector<std::pair<double, Index>> unseen;
  for (Index row = 0; row < other.distinct.values.rows(); ++row) {
    const double hash = other.distinct.priorities[row];
    if (!(distinct.priorities.array() == hash).any()) unseen.emplace_back(hash, row);
  }
  distinct += copy_rows(other.distinct.values, other.distinct.capacity, unseen);
  return *this;
}

}  // namespace mixscout
