// A few of a group's values give a narrow bracket that almost surely holds its median. One scan
// then sums what lies outside and keeps what lies inside, and only that is searched.
#include "kmeans/medians.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>

namespace mixscout::kmeans {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// One task reads this many columns, a cache line of a row, in runs of rows that stay in cache.
constexpr Index kTaskColumns = 8;
constexpr Index kRunRows = 256;

struct PlainCell {
  static PlainCell of(double value, const Samples& /*samples*/, Index /*row*/) { return {value}; }
  static constexpr double weight = 1;
  double value;
};

struct WeightedCell {
  static WeightedCell of(double value, const Samples& samples, Index row) {
    return {value, samples.weights[row]};
  }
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
template <class Value, class Cell>
class MedianScan {
 public:
  MedianScan(const Samples& samples, Index column, std::span<const Index> rows)
      : samples_(samples),
        values_(static_cast<const Value*>(samples.values) + (column * samples.column_stride)),
        pivot_(values_[rows[0] * samples.row_stride]) {
    const Index n = std::ssize(rows);
    if (n < 512) return;
    const auto n_probes = static_cast<Index>(std::pow(static_cast<double>(n), 2.0 / 3));
    cells_.resize(n_probes);
    for (Index i = 0; i < n_probes; ++i) cells_[i] = cell(rows[i * (n / n_probes)]);
    const std::span probes(cells_);
    const double total = weight_of(probes);
    const double margin = 1.3 / std::sqrt(static_cast<double>(n_probes));  // 2.6 standard errors.
    pivot_ = low_ = value_at(probes, (0.5 - margin) * total);
    high_ = value_at(probes, (0.5 + margin) * total);
  }

  void add(std::span<const Index> rows) {
    if (cells_.size() < count_ + rows.size()) cells_.resize(2 * (count_ + rows.size()));
    Cell* kept = cells_.data() + count_;
    const double low = low_;
    const double high = high_;
    const double pivot = pivot_;
    std::conditional_t<std::is_same_v<Cell, PlainCell>, Index, double> below = 0;
    double deviations = 0;
    for (const Index row : rows) {
      const Cell x = cell(row);
      const bool is_below = x.value < low;
      below += static_cast<decltype(below)>(x.weight) * is_below;
      deviations += x.weight * std::abs(x.value - pivot);
      *kept = x;
      kept += static_cast<Index>(x.value <= high) - static_cast<Index>(is_below);
    }
    count_ = kept - cells_.data();
    below_ += static_cast<double>(below);
    deviations_ += deviations;
  }

  /// The median and the sum of deviations from it, once add() has seen all these rows.
  std::pair<double, double> finish(std::span<const Index> rows, double mass) {
    const std::span inside(cells_.data(), count_);
    const double weight_inside = weight_of(inside);
    const double target = (mass / 2) - below_;
    // Sums of fractional weights that should tie differ in their last digits.
    const double slack = 1e-13 * mass;
    if (target <= slack || target >= weight_inside - slack) {
      low_ = -kInfinity;
      high_ = kInfinity;
      below_ = deviations_ = 0;
      count_ = 0;
      add(rows);
      return settle({cells_.data(), count_}, mass / 2, slack, 0);
    }
    return settle(inside, target, slack, below_ - (mass - below_ - weight_inside));
  }

 private:
  [[nodiscard]] Cell cell(Index row) const {
    return Cell::of(values_[row * samples_.row_stride], samples_, row);
  }

  /// `imbalance` is the weight below the bracket less that above it.
  std::pair<double, double> settle(std::span<Cell> inside, double target, double slack,
                                   double imbalance) const {
    double median = value_at(inside, target - slack);
    double reached = 0;
    double next = kInfinity;
    double deviations = deviations_ + ((median - pivot_) * imbalance);
    for (const Cell& x : inside) {
      const bool is_reached = x.value <= median;
      reached += x.weight * is_reached;
      next = std::min(next, std::array{x.value, kInfinity}[is_reached]);
      deviations += x.weight * (std::abs(x.value - median) - std::abs(x.value - pivot_));
    }
    // Every point up to the next value has the same deviations.
    if (reached <= target + slack && next < kInfinity) median = (median + next) / 2;
    return {median, std::max(deviations, 0.0)};
  }

  const Samples& samples_;
  const Value* values_;
  double pivot_;  ///< A value in the bracket, from which deviations are first summed.
  double low_ = -kInfinity, high_ = kInfinity;
  double below_ = 0, deviations_ = 0;
  std::vector<Cell> cells_;
  std::size_t count_ = 0;
};

template <class Value, class Cell>
void find_medians(const Samples& samples, std::span<const Index> columns,
                  std::span<const Index> rows, double mass, double* medians, double* deviations,
                  Runtime& runtime) {
  std::vector<MedianScan<Value, Cell>> scans;
  scans.reserve(columns.size());
  for (const Index column : columns) scans.emplace_back(samples, column, rows);
  for (Index first = 0; first < std::ssize(rows); first += kRunRows) {
    if (first % (256 * kRunRows) == 0) runtime.poll();
    const auto run = rows.subspan(first, std::min(kRunRows, std::ssize(rows) - first));
    for (auto& scan : scans) scan.add(run);
  }
  for (auto& scan : scans) std::tie(*medians++, *deviations++) = scan.finish(rows, mass);
}

template <class Value>
auto median_finder(bool weighted) {
  return weighted ? &find_medians<Value, WeightedCell> : &find_medians<Value, PlainCell>;
}

}  // namespace

Groups median_groups(const Samples& samples, const std::vector<Index>& columns,
                     const Assignments& rows, const Matrix& centres, Runtime& runtime) {
  const Index k = centres.rows();
  const Index d = centres.cols();
  Groups groups{Vector::Zero(k), centres, std::vector<Matrix>(k, Matrix::Zero(d, 1))};
  std::vector<std::vector<Index>> members(k);
  for (Index row = 0; row < samples.rows; ++row) {
    if (row % (1 << 20) == 0) runtime.poll();
    const double weight = samples.weight(row);
    if (rows.outliers[row]) {
      groups.set_aside += weight;
    } else if (weight > 0) {
      members[rows.labels[row]].push_back(row);
      groups.masses[rows.labels[row]] += weight;
    }
  }
  const bool weighted = !samples.weights.empty();
  const auto find =
      samples.is_float32 ? median_finder<float>(weighted) : median_finder<double>(weighted);
  const Index n_blocks = (d + kTaskColumns - 1) / kTaskColumns;
  runtime.parallel_for(
      k * n_blocks,
      [&](Index task) {
        const Index j = task / n_blocks;
        const Index first = task % n_blocks * kTaskColumns;
        if (members[j].empty()) return;
        find(samples, std::span(columns).subspan(first, std::min(kTaskColumns, d - first)),
             members[j], groups.masses[j], &groups.centres(j, first), &groups.spreads[j](first, 0),
             runtime);
      },
      samples.rows * d > 50'000);
  return groups;
}

}  // namespace mixscout::kmeans
