// Sorting by a real key. The set-up of a fit sorts every column, and a comparison sort spends most
// of its time on mispredicted branches.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

namespace mixscout {

/// The upper median of some values, which it reorders.
inline double median(std::span<double> values) {
  const auto middle = values.begin() + (std::ssize(values) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// Gives the order of std::sort, by a bucket sort on the first members, which may not be NaN. A
/// crowded bucket is divided again, `depth` times in all.
template <class Value>
void sort_pairs(std::span<std::pair<double, Value>> pairs, int depth = 3) {
  constexpr std::size_t kCrowded = 24;
  using Pair = std::pair<double, Value>;
  if (std::ranges::is_sorted(pairs)) return;
  double low = pairs[0].first, high = low;
  for (const Pair& pair : pairs) {
    low = std::min(low, pair.first);
    high = std::max(high, pair.first);
  }
  const double scale = static_cast<double>(pairs.size() - 1) / (high - low);
  if (pairs.size() < kCrowded || depth == 0 || !std::isnormal(scale)) {
    std::ranges::sort(pairs);
    return;
  }
  const auto bucket_of = [&](const Pair& pair) {
    return static_cast<std::ptrdiff_t>((pair.first - low) * scale);
  };
  std::vector<std::size_t> ends(pairs.size() + 1);
  for (const Pair& pair : pairs) ++ends[bucket_of(pair) + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  for (const Pair& pair : std::vector(pairs.begin(), pairs.end()))
    pairs[ends[bucket_of(pair)]++] = pair;
  for (std::size_t begin = 0; const std::size_t end : ends) {
    if (end - begin >= kCrowded) sort_pairs(pairs.subspan(begin, end - begin), depth - 1);
    begin = end;
  }
  // Each pair is now a few places from its own, so an insertion sort finishes the work.
  for (std::size_t i = 1; i < pairs.size(); ++i) {
    const Pair pair = pairs[i];
    std::size_t place = i;
    for (; place > 0 && pair < pairs[place - 1]; --place) pairs[place] = pairs[place - 1];
    pairs[place] = pair;
  }
}

}  // namespace mixscout
