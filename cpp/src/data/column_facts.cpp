#include "data/column_facts.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/sorting.hpp"

namespace mixscout {
namespace {

/// Of fill values at each end of a column, and of spikes.
constexpr Index kMostPointMasses = 3;
/// A point mass weighs at least this. A spike also outweighs both its neighbours, and the average
/// value, by this factor.
constexpr double kPointMass = 5;
/// A fill value lies this many interquartile ranges beyond all the other values.
constexpr double kFar = 30;
/// The density beside a spike is that of this share of the other values.
constexpr double kNearShare = 0.05;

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
  sort_pairs(std::span(cells));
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
  if (std::ranges::all_of(levels, [](const auto& level) { return level.second < 2; })) return 0;
  Tally gaps, single_gaps;
  const double none = std::numeric_limits<double>::infinity();
  for (std::size_t i = 0; i < levels.size(); ++i) {
    const double below = i > 0 ? levels[i].first - levels[i - 1].first : none;
    const double above = i + 1 < levels.size() ? levels[i + 1].first - levels[i].first : none;
    (levels[i].second < 2 ? single_gaps : gaps)
        .emplace_back(std::min(below, above), std::max(1.0, levels[i].second - 1));
  }
  sort_pairs(std::span(gaps));
  const double step = value_after(gaps.begin(), gaps.end(), 0.25 * total_of(gaps));
  if (total_of(single_gaps) < std::max(4.0, 0.1 * total_of(levels))) return step;
  // Many values lie closer than that: the repeats are a sentinel or a point mass, not a grid.
  sort_pairs(std::span(single_gaps));
  return std::min(step,
                  value_after(single_gaps.begin(), single_gaps.end(), 0.5 * total_of(single_gaps)));
}

/// Returns whether there were any. The range is that of the different values, whatever their
/// weights.
bool remove_fill_values(Tally& levels) {
  const std::size_t size = levels.size();
  for (int end = 0; end < 2; ++end) {
    Index n_far = 0;
    for (Index n = 1; n <= kMostPointMasses && n + 2 <= std::ssize(levels); ++n) {
      if (levels[n - 1].second < kPointMass) break;
      const Index quarter = (std::ssize(levels) - n) / 4;
      const double range = levels[n + quarter].first - levels.rbegin()[quarter].first;
      if (std::abs(levels[n].first - levels[n - 1].first) > kFar * std::abs(range)) n_far = n;
    }
    levels.erase(levels.begin(), levels.begin() + n_far);
    std::ranges::reverse(levels);
  }
  return levels.size() < size;
}

/// The width that a spike's mass, or half of the others' if that is less, fills beside it. A spike
/// across an empty gap is a class, and is given next to none.
double width_of_spike(std::pair<double, double> spike, Tally others) {
  const auto distance = [&](const auto& level) { return std::abs(level.first - spike.first); };
  std::ranges::stable_sort(others, {}, distance);
  const auto span_of = [&](double mass) {
    double low = others[0].first, high = low;
    double reach = 0;
    for (const auto& level : others) {
      // Values equally far on both sides go together, or rounding errors would choose between them.
      if (mass <= 0 && distance(level) > reach * (1 + 1e-6)) break;
      mass -= level.second;
      reach = distance(level);
      low = std::min(low, level.first);
      high = std::max(high, level.first);
    }
    return high - low;
  };
  const double total = total_of(others);
  const double mass = std::min(spike.second, total / 2);
  const double near_mass = std::max(kPointMass, kNearShare * total);
  const double near = span_of(near_mass);
  return std::min(span_of(mass), near * mass / near_mass) *
         std::min(1.0, near / distance(others[0]));
}

/// Takes out the values that are far more common than their neighbours, as are zeros where a
/// measurement was clipped. Returns the greatest of their widths.
double remove_spikes(Tally& levels) {
  double width = 0;
  for (Index n = 0; n < kMostPointMasses && std::ssize(levels) > kMostPointMasses + 1; ++n) {
    const auto top = std::ranges::max_element(levels, {}, &Tally::value_type::second);
    const double usual = (total_of(levels) - top->second) / static_cast<double>(levels.size() - 1);
    const double beside = std::max({1.0, usual, top != levels.begin() ? top[-1].second : 0,
                                    top + 1 != levels.end() ? top[1].second : 0});
    if (top->second < kPointMass * beside) break;
    const auto spike = *top;
    levels.erase(top);
    width = std::max(width, width_of_spike(spike, levels));
  }
  return width;
}

/// Whether most gaps are whole multiples of the step, as one in 25 is by chance.
bool is_even_grid(const Tally& levels, double step) {
  Index balance = 0;
  for (std::size_t i = 1; step > 0 && i < levels.size(); ++i)
    balance +=
        std::abs(std::remainder((levels[i].first - levels[i - 1].first) / step, 1)) < 0.02 ? 1 : -1;
  return balance > 0;
}

}  // namespace

ColumnFacts facts_of(const Table& table, Index column, double minimum, double maximum) {
  Tally levels = tally_of(table, column);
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
  facts.has_fill_values = remove_fill_values(levels);
  const double total = total_of(levels);
  set_moments(levels, std::max(0.025 * total, std::min(4.0, 0.1 * total)), facts);
  if (facts.variance == 0) set_moments(levels, 0, facts);
  facts.collision = 0;
  for (const auto& level : levels) facts.collision += level.second * level.second / (total * total);
  facts.spike_width = remove_spikes(levels);
  facts.step = step_of(levels);
  facts.is_evenly_spaced = is_even_grid(levels, facts.step);
  return facts;
}

}  // namespace mixscout
