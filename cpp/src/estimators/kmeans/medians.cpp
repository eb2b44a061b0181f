// A few of a group's values give a narrow bracket that almost surely holds its median. One scan
// then sums what lies outside and keeps what lies inside, and only that is searched.
#include "estimators/kmeans/medians.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <span>
#include <utility>

#include "kernels/interface.hpp"

namespace mixscout::kmeans {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// One task reads this many columns, in runs of rows that stay in cache.
constexpr Index kTaskColumns = 32;
constexpr Index kRunRows = kernels::kBracketRun;
/// Fewer rows are all kept.
constexpr Index kLeastBracketed = 512;

struct PlainCell {
  static PlainCell of(double value, double /*weight*/) { return {value}; }
  static constexpr double weight = 1;
  double value;
};

struct WeightedCell {
  static WeightedCell of(double value, double weight) { return {value, weight}; }
  double value, weight;
};

template <class Cell>
double weight_of(std::span<Cell> cells) {
  if constexpr (std::is_same_v<Cell, PlainCell>) return static_cast<double>(cells.size());
  double sum = 0;
  for (const Cell& cell : cells) sum += cell.weight;
  return sum;
}

/// Moves the cells that pass the test to the front, with no branch to mispredict.
template <class Cell, class Test>
std::span<Cell> move_to_front(std::span<Cell> cells, Test test) {
  std::size_t count = 0;
  for (Cell& place : cells) {
    const Cell cell = place;
    place = cells[count];
    cells[count] = cell;
    count += test(cell.value) ? 1 : 0;
  }
  return cells.first(count);
}

/// The least value at which the cumulative weight reaches `target`, by quickselect.
template <class Cell>
double value_at(std::span<Cell> cells, double target) {
  for (std::uint64_t state = 1; cells.size() > 1;) {
    // Pivots from scattered places, so that no ordinary order of the rows is a slow case.
    const auto any = [&] {
      state = (state * 6364136223846793005ULL) + 1442695040888963407ULL;
      return cells[((state >> 40U) * cells.size()) >> 24U].value;
    };
    const double a = any();
    const double b = any();
    const double pivot = std::clamp(any(), std::min(a, b), std::max(a, b));
    std::span<Cell> front = move_to_front(cells, [&](double x) { return x < pivot; });
    const bool is_least = front.empty();
    if (is_least) front = move_to_front(cells, [&](double x) { return x == pivot; });
    const double weight = weight_of(front);
    if (is_least && (weight >= target || front.size() == cells.size())) return pivot;
    cells = weight >= target ? front : cells.subspan(front.size());
    if (weight < target) target -= weight;
  }
  return cells[0].value;
}

/// One column of one group.
template <class Cell>
class MedianScan {
 public:
  explicit MedianScan(double any_value) : bracket_{-kInfinity, kInfinity, any_value, 0, 0} {}

  /// Takes a run as kernels::Table::scan_bracket does.
  void add(const double* values, const double* weights, int count) {
    std::array<int, kRunRows> inside;  // NOLINT(*-member-init): the scan fills it.
    const int n_inside = scan_(values, weights, count, bracket_, inside.data());
    if (cells_.size() < count_ + kRunRows) cells_.resize(2 * (count_ + kRunRows));
    Cell* kept = cells_.data() + count_;
    for (int i = 0; i < n_inside; ++i) kept[i] = Cell::of(values[inside[i]], weights[inside[i]]);
    count_ += n_inside;
  }

  /// Starts again, with a bracket about the median of the probes that were added.
  void narrow() {
    const std::span probes(cells_.data(), std::exchange(count_, 0));
    const double total = weight_of(probes);
    const double margin = 1.4 / std::sqrt(static_cast<double>(probes.size()));  // 2.8 errors.
    const double low = value_at(probes, (0.5 - margin) * total);
    bracket_ = {low, value_at(probes, (0.5 + margin) * total), low, 0, 0};
  }

  /// The median and the sum of deviations from it; empty if the bracket missed the median.
  std::optional<std::pair<double, double>> finish(double mass) {
    const std::span inside(cells_.data(), count_);
    const double weight_inside = weight_of(inside);
    const double target = (mass / 2) - bracket_.weight_below;
    // Sums of fractional weights that should tie differ in their last digits.
    const double slack = 1e-13 * mass;
    if (bracket_.low > -kInfinity && (target <= slack || target >= weight_inside - slack))
      return {};

    double median = value_at(inside, target - slack);
    const double pivot = bracket_.pivot;
    const double weight_above = mass - bracket_.weight_below - weight_inside;
    double deviations =
        bracket_.deviations + ((median - pivot) * (bracket_.weight_below - weight_above));
    double reached = 0;
    double next = kInfinity;
    // The selection left the cells parted about the median, so this branch is predictable.
    for (const Cell& x : inside) {
      if (x.value <= median) {
        reached += x.weight;
      } else {
        next = std::min(next, x.value);
      }
      deviations += x.weight * (std::abs(x.value - median) - std::abs(x.value - pivot));
    }
    // Every point up to the next value has the same deviations.
    if (reached <= target + slack && next < kInfinity) median = (median + next) / 2;
    return std::pair(median, std::max(deviations, 0.0));
  }

 private:
  decltype(kernels::Table::scan_bracket) scan_ = kernels::active().scan_bracket;
  kernels::Bracket bracket_;
  std::vector<Cell> cells_;
  std::size_t count_ = 0;
};

/// Feeds every `stride`-th of the rows to the scans of these columns.
template <class Value, class Cell>
void scan_rows(const Samples& samples, std::span<const Index> columns, std::span<const Index> rows,
               Index stride, std::span<MedianScan<Cell>> scans, Runtime& runtime) {
  const auto* data = static_cast<const Value*>(samples.values);
  const Index n = (std::ssize(rows) + stride - 1) / stride;
  const auto offset_of = [&](Index i) {
    return rows[std::min(i, n - 1) * stride] * samples.row_stride;
  };
  // A group's rows are scattered, so the hardware cannot foresee the next run. The columns of one
  // cache line share out the requests for it.
  const Index n_sharing = samples.column_stride == 1 ? std::min<Index>(8, std::ssize(columns)) : 1;
  std::array<double, kRunRows> values{}, weights{};
  std::array<Index, kRunRows> offsets{}, upcoming{};
  for (Index i = 0; i < std::min(n, kRunRows); ++i) upcoming[i] = offset_of(i);
  for (Index first = 0; first < n; first += kRunRows) {
    if (first % (256 * kRunRows) == 0) runtime.poll();
    const Index count = std::min(kRunRows, n - first);
    offsets = upcoming;
    for (Index i = 0; i < count; ++i) {
      upcoming[i] = offset_of(first + kRunRows + i);
      weights[i] = samples.weight(rows[(first + i) * stride]);
    }
    std::fill(weights.begin() + count, weights.end(), 0);
    for (Index c = 0; c < std::ssize(columns); ++c) {
      const Value* column = data + (columns[c] * samples.column_stride);
      for (Index i = c % n_sharing; i < count; i += n_sharing)
        __builtin_prefetch(column + upcoming[i], 0, 2);
      for (Index i = 0; i < count; ++i) values[i] = column[offsets[i]];
      scans[c].add(values.data(), weights.data(), static_cast<int>(count));
    }
  }
}

template <class Value, class Cell>
void find_medians(const Samples& samples, std::span<const Index> columns,
                  std::span<const Index> rows, double mass, double* medians, double* deviations,
                  Runtime& runtime) {
  std::vector<MedianScan<Cell>> scans;
  scans.reserve(columns.size());
  for (const Index column : columns) scans.emplace_back(samples(rows[0], column));
  if (std::ssize(rows) >= kLeastBracketed) {
    const auto stride = static_cast<Index>(std::cbrt(static_cast<double>(rows.size())));
    scan_rows<Value, Cell>(samples, columns, rows, stride, scans, runtime);
    for (MedianScan<Cell>& scan : scans) scan.narrow();
  }
  scan_rows<Value, Cell>(samples, columns, rows, 1, scans, runtime);
  for (std::size_t c = 0; c < columns.size(); ++c) {
    auto result = scans[c].finish(mass);
    while (!result) {
      scans[c] = MedianScan<Cell>(samples(rows[0], columns[c]));
      scan_rows<Value, Cell>(samples, columns.subspan(c, 1), rows, 1, {&scans[c], 1}, runtime);
      result = scans[c].finish(mass);
    }
    std::tie(medians[c], deviations[c]) = *result;
  }
}

template <class Value>
auto median_finder(bool weighted) {
  return weighted ? &find_medians<Value, WeightedCell> : &find_medians<Value, PlainCell>;
}

}  // namespace

Groups median_groups(const Samples& samples, const std::vector<Index>& columns,
                     const Assignments& rows, const Matrix& centres, std::vector<Index>& order,
                     Runtime& runtime) {
  const Index k = centres.rows();
  const Index d = centres.cols();
  Groups groups{Vector::Zero(k), centres, std::vector<Matrix>(k, Matrix::Zero(d, 1))};
  // A counting sort of the rows by group; those left out make one more.
  const auto for_each_row = [&](auto body) {
    for (Index row = 0; row < samples.rows; ++row) {
      if (row % (1 << 20) == 0) runtime.poll();
      const double weight = samples.weight(row);
      body(row, rows.outliers[row] || weight == 0 ? k : rows.labels[row], weight);
    }
  };
  std::vector<Index> ends(k + 2);
  Vector masses = Vector::Zero(k + 1);
  for_each_row([&](Index /*row*/, Index j, double weight) {
    ++ends[j + 1];
    masses[j] += weight;
  });
  groups.masses = masses.head(k);
  groups.set_aside = masses[k];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  const std::vector<Index> starts = ends;
  order.resize(samples.rows);
  for_each_row([&](Index row, Index j, double /*weight*/) { order[ends[j]++] = row; });

  const bool weighted = !samples.weights.empty();
  const auto find =
      samples.is_float32 ? median_finder<float>(weighted) : median_finder<double>(weighted);
  const Index n_blocks = (d + kTaskColumns - 1) / kTaskColumns;
  runtime.parallel_for(
      k * n_blocks,
      [&](Index task) {
        const Index j = task / n_blocks;
        const Index first = task % n_blocks * kTaskColumns;
        const std::span members(order.data() + starts[j], order.data() + ends[j]);
        if (members.empty()) return;
        find(samples, std::span(columns).subspan(first, std::min(kTaskColumns, d - first)), members,
             groups.masses[j], &groups.centres(j, first), &groups.spreads[j](first, 0), runtime);
      },
      samples.rows * d > 50'000);
  return groups;
}

}  // namespace mixscout::kmeans
