#include "estimators/sequential/canonical.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/counter_random.hpp"
#include "data/prepared.hpp"

namespace mixscout::sequential {
namespace {

constexpr Index kBlockRows = 8192;
constexpr Index kLabelledPerClass = 64;

struct Entry {
  double hash;
  Index row;
};

/// On [0, 1): a hash of the leading digits of the row's distance from the least corner of the data.
/// The ranges are the only scales whose every bit is the same in any order of the rows.
double hash_of(const Samples& samples, Index row, const Vector& minimum,
               const Vector& reciprocals) {
  double square = 0;
  for (Index a = 0; a < samples.columns; ++a) {
    const double z = (samples(row, a) - minimum[a]) * reciprocals[a];
    square += std::isnan(z) ? 0 : z * z;
  }
  return uniform_at(std::bit_cast<std::uint64_t>(square) >> 24U, 0);
}

bool precedes(const Samples& samples, const Entry& first, const Entry& second) {
  if (first.hash != second.hash) return first.hash < second.hash;
  for (Index a = 0; a < samples.columns; ++a) {
    const double x = samples(first.row, a);
    const double y = samples(second.row, a);
    if (std::isnan(x) != std::isnan(y)) return std::isnan(y);
    if (x < y || y < x) return x < y;
  }
  return samples.labels[first.row] < samples.labels[second.row];
}

/// The first `capacity` of the entries that it is offered, in no order.
class FirstEntries {
 public:
  FirstEntries(const Samples& samples, Index capacity) : samples_(&samples), capacity_(capacity) {}

  void offer(const Entry& entry) {
    if (entry.hash > bound_) return;
    entries_.push_back(entry);
    if (std::ssize(entries_) == 2 * capacity_) trim();
  }

  const std::vector<Entry>& trim() {
    if (std::ssize(entries_) <= capacity_) return entries_;
    std::ranges::nth_element(
        entries_, entries_.begin() + capacity_ - 1,
        [&](const Entry& a, const Entry& b) { return precedes(*samples_, a, b); });
    entries_.resize(capacity_);
    bound_ = entries_.back().hash;
    return entries_;
  }

 private:
  const Samples* samples_;
  Index capacity_;
  double bound_ = 1;
  std::vector<Entry> entries_;
};

}  // namespace

Table canonical_sample(const Samples& samples, const Survey& survey, Runtime& runtime) {
  const Vector ranges = survey.maximum - survey.minimum;
  const Vector reciprocals = (ranges.array() > 0).select(ranges.cwiseInverse(), 0);
  // One selection for each label, so that equal rows are interchangeable within it.
  const Vector& sizes = survey.class_weights;
  const double rate =
      static_cast<double>(larger_sample_size(samples.rows, samples.columns)) / survey.weight;
  const auto share_of = [&](double size) { return static_cast<Index>(std::ceil(rate * size)); };
  std::vector<FirstEntries> strata{{samples, share_of(survey.weight - sizes.sum())}};
  for (const double size : sizes)
    strata.emplace_back(samples, std::max(share_of(size), kLabelledPerClass));
  for (Index row = 0; row < samples.rows; ++row) {
    if (row % kBlockRows == 0) runtime.poll();
    strata[samples.labels[row] - kNoLabel].offer(
        {hash_of(samples, row, survey.minimum, reciprocals), row});
  }

  std::vector<Entry> entries;
  for (FirstEntries& stratum : strata)
    std::ranges::copy(stratum.trim(), std::back_inserter(entries));
  std::ranges::sort(entries,
                    [&](const Entry& a, const Entry& b) { return precedes(samples, a, b); });
  const Index n = std::ssize(entries);
  Table table{Matrix(n, samples.columns), {}, Labels(n), n == samples.rows};
  for (Index i = 0; i < n; ++i) {
    for (Index a = 0; a < samples.columns; ++a) table.values(i, a) = samples(entries[i].row, a);
    table.labels[i] = samples.labels[entries[i].row];
  }
  return table;
}

}  // namespace mixscout::sequential
