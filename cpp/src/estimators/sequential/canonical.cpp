#include "estimators/sequential/canonical.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/counter_random.hpp"
#include "base/large_array.hpp"

namespace mixscout::sequential {
namespace {

constexpr Index kBlockRows = 8192;
constexpr Index kBucketRows = 16;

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

}  // namespace

Table canonical_copy(const Samples& samples, const Survey& survey, Runtime& runtime) {
  const Index n = samples.rows;
  const auto in_blocks = [&](Index count, bool in_parallel, const auto& body) {
    runtime.parallel_for((count + kBlockRows - 1) / kBlockRows,
                         [&](Index block) {
                           for (Index i = block * kBlockRows;
                                i < std::min(count, (block + 1) * kBlockRows); ++i)
                             body(i);
                         },
                         in_parallel);
  };
  const Vector ranges = survey.maximum - survey.minimum;
  const Vector reciprocals = (ranges.array() > 0).select(ranges.cwiseInverse(), 0);
  auto hashes = large_array<Vector>(n, 1);
  in_blocks(n, true,
            [&](Index row) { hashes[row] = hash_of(samples, row, survey.minimum, reciprocals); });

  // Hashes are uniform, so a counting sort leaves only a few rows in each bucket.
  const Index n_buckets = (n / kBucketRows) + 1;
  const auto bucket_of = [&](Index row) {
    return std::min(n_buckets - 1,
                    static_cast<Index>(hashes[row] * static_cast<double>(n_buckets)));
  };
  std::vector<Index> starts(n_buckets + 1);
  in_blocks(n, false, [&](Index row) { ++starts[bucket_of(row)]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  const auto entries = std::make_unique_for_overwrite<Entry[]>(n);  // NOLINT(*-avoid-c-arrays)
  in_blocks(n, false, [&](Index row) { entries[--starts[bucket_of(row)]] = {hashes[row], row}; });
  in_blocks(n_buckets, true, [&](Index bucket) {
    std::sort(entries.get() + starts[bucket], entries.get() + starts[bucket + 1],
              [&](const Entry& a, const Entry& b) { return precedes(samples, a, b); });
  });

  Table table{large_array<Matrix>(n, samples.columns), {}, large_array<Labels>(n, 1), true};
  in_blocks(n, true, [&](Index i) {
    for (Index a = 0; a < samples.columns; ++a) table.values(i, a) = samples(entries[i].row, a);
    table.labels[i] = samples.labels[entries[i].row];
  });
  return table;
}

}  // namespace mixscout::sequential
