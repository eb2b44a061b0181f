#include "data/profile.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/indexing.hpp"
#include "data/dependence.hpp"

namespace mixscout {
namespace {

/// Pairs of a value and its weight.
using Tally = std::vector<std::pair<double, double>>;

/// A column's different observed values, ascending.
Tally tally_of(const Table& table, Index column) {
  Tally cells;
  cells.reserve(table.rows());
  for (Index row = 0; row < table.rows(); ++row) {
    const double value = table.values(row, column);
    if (!std::isnan(value)) cells.emplace_back(value, table.weights[row]);
  }
  std::ranges::sort(cells, {}, &Tally::value_type::first);
  Tally levels;
  levels.reserve(cells.size());
  for (const auto& [value, weight] : cells) {
    if (levels.empty() || levels.back().first != value) levels.emplace_back(value, 0);
    levels.back().second += weight;
  }
  return levels;
}

double total_of(const Tally& tally) {
  double total = 0;
  for (const auto& level : tally) total += level.second;
  return total;
}

/// The first value after `skipped` of weight.
template <class Iterator>
double value_after(Iterator level, const Iterator& end, double skipped) {
  for (; std::next(level) != end && level->second <= skipped; ++level) skipped -= level->second;
  return level->first;
}

struct ColumnFacts {
  double centre = 0, variance = 0, kurtosis = 0, step = 0, collision = 1, least_positive = 0;
};

/// With `trimmed` of weight at each end moved in to the next value.
void set_moments(const Tally& levels, double trimmed, ColumnFacts& facts) {
  const double low = value_after(levels.begin(), levels.end(), trimmed);
  const double high = std::max(low, value_after(levels.rbegin(), levels.rend(), trimmed));
  const double total = total_of(levels);
  double shift = 0;
  for (const auto& [value, weight] : levels) shift += weight * (std::clamp(value, low, high) - low);
  facts.centre = low + (shift / total);
  if (high == low) return;
  double second = 0;
  double fourth = 0;
  for (const auto& [value, weight] : levels) {
    const double gap = (std::clamp(value, low, high) - facts.centre) / (high - low);
    second += weight / total * gap * gap;
    fourth += weight / total * gap * gap * gap * gap;
  }
  facts.variance = second * (high - low) * (high - low);
  facts.kurtosis = fourth / (second * second);
}

/// The lower quartile of the gap from a repeated value to its nearest neighbour. Unlike the least
/// gap, it is not misled by a few values off the grid.
double step_of(const Tally& levels) {
  Tally gaps, single_gaps;
  const double none = std::numeric_limits<double>::infinity();
  for (std::size_t i = 0; i < levels.size(); ++i) {
    const double below = i > 0 ? levels[i].first - levels[i - 1].first : none;
    const double above = i + 1 < levels.size() ? levels[i + 1].first - levels[i].first : none;
    (levels[i].second < 2 ? single_gaps : gaps)
        .emplace_back(std::min(below, above), std::max(1.0, levels[i].second - 1));
  }
  if (gaps.empty()) return 0;
  std::ranges::sort(gaps);
  const double step = value_after(gaps.begin(), gaps.end(), 0.25 * total_of(gaps));
  if (total_of(single_gaps) < std::max(4.0, 0.1 * total_of(levels))) return step;
  // Many values lie closer than that: the repeats are a sentinel or a point mass, not a grid.
  std::ranges::sort(single_gaps);
  return std::min(step,
                  value_after(single_gaps.begin(), single_gaps.end(), 0.5 * total_of(single_gaps)));
}

ColumnFacts facts_of(const Table& table, Index column, double minimum, double maximum) {
  const Tally levels = tally_of(table, column);
  ColumnFacts facts;
  const auto positive = std::ranges::upper_bound(levels, 0.0, {}, &Tally::value_type::first);
  facts.least_positive = minimum > 0                ? minimum
                         : positive != levels.end() ? positive->first
                                                    : std::max(maximum, 0.0);
  if (levels.size() < 2) {
    // Whatever else the column holds is too rare for the sample.
    facts.centre = levels.empty() ? minimum : levels[0].first;
    facts.step = maximum - minimum;
    return facts;
  }
  const double total = total_of(levels);
  set_moments(levels, std::max(0.025 * total, std::min(4.0, 0.1 * total)), facts);
  if (facts.variance == 0) set_moments(levels, 0, facts);
  facts.step = step_of(levels);
  facts.collision = 0;
  for (const auto& level : levels) facts.collision += level.second * level.second / (total * total);
  return facts;
}

/// A uniform rounding error has variance step^2 / 12. At that, a column with few values still pays
/// to be split on; at step^2 / 8 no split of a binary column gains, however unbalanced it is.
double rounding_of(const ColumnFacts& facts) {
  const double variance = facts.step * facts.step / (facts.collision > 0.1 ? 8 : 12);
  // The last digits of any value are rounding errors, and a constant still needs a variance.
  const double least = facts.variance + variance > 0
                           ? std::pow(4e-16 * facts.centre, 2) + (1e-28 * facts.variance)
                           : constant_variance(facts.centre);
  return std::max({variance, least, 1e-260});
}

}  // namespace

Profile profile_of(const Survey& survey, const Table& table, const Samples& rows,
                   Redundancy redundancy, Runtime& runtime) {
  const Index n_columns = table.values.cols();
  Vector centre(n_columns), scale(n_columns), steps(n_columns), rounding(n_columns),
      kurtosis(n_columns), least_positive(n_columns);
  // So few different rows are the classes themselves, not a coarse view of anything.
  const bool is_exact = table.rows() <= std::max<Index>(3, survey.distinct.values.rows());
  for (Index a = 0; a < n_columns; ++a) {
    ColumnFacts facts = facts_of(table, a, survey.minimum[a], survey.maximum[a]);
    if (is_exact) facts.step = 0.01 * std::max(facts.step, std::sqrt(facts.variance) * 1e-3);
    centre[a] = facts.centre;
    steps[a] = facts.step;
    rounding[a] = rounding_of(facts);
    scale[a] = std::sqrt(facts.variance + rounding[a]);
    kurtosis[a] = facts.kurtosis;
    least_positive[a] = facts.least_positive;
  }

  Profile profile;

  profile.has_missing = survey.has_missing.any();
  Dependence dependence =
      redundancy != Redundancy::none
          ? find_dependence(survey, table, rows, scale, kurtosis, redundancy, runtime)
          : no_dependence(n_columns);
  profile.map = {std::move(dependence.columns), std::move(dependence.slopes),
                 std::move(dependence.intercepts), survey.minimum, survey.maximum};
  const std::vector<Index>& kept = profile.map.kept;
  profile.centre = take(centre, kept);
  profile.scale = take(scale, kept);
  profile.steps = take(steps, kept);
  profile.rounding = take(rounding.cwiseMax(dependence.blur), kept);
  profile.least_positive = take(least_positive, kept);
  profile.minimum = take(survey.minimum, kept);
  profile.maximum = take(survey.maximum, kept);
  return profile;
}

}  // namespace mixscout
