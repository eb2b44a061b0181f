#include "data/evidence.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/counter_random.hpp"
#include "base/indexing.hpp"
#include "base/sorting.hpp"
#include "data/levels.hpp"

namespace mixscout {
namespace {

/// Fewer isolated rows than this are the tail of a histogram, unless they are half of all rows.
constexpr Index kLeastWitnesses = 8;
/// So few rows cannot be a class that weights make heavy, so they may be point masses: fill values.
constexpr Index kMostPointMasses = 4;
/// They are, if they outweigh the next row by this factor times the root of its ratio to the
/// median.
constexpr double kPointMassFactor = 8;
/// Neighbouring gaps of a grid, even a logarithmic one, differ by less than this factor. Those of a
/// continuous column do so a fifth of the time.
constexpr double kGapRatio = 1.5;

/// However unequal the weights, the isolated rows count as a quarter of their number, or as this.
constexpr double kLeastObservations = 200;
/// The noise of a grid is judged on at least so many cells, and is believed from this factor on.
constexpr Index kLeastCells = 12;
constexpr double kLeastDispersion = 4;
/// The lightest cell holds at least one observation, which weighs at least 1 / this of the unit.
constexpr double kMostUnitOverLightest = 5;
constexpr double kMedianChiSquare = 0.455;

/// Whether different rows share its values, or else most of them are evenly spaced.
bool is_grid(const Levels& levels) {
  const std::vector<double>& values = levels.values;
  if (2 * values.size() <= levels.of_row.size()) return true;
  Index balance = 0;
  for (std::size_t i = 2; i < values.size(); ++i) {
    const double ratio = (values[i] - values[i - 1]) / (values[i - 1] - values[i - 2]);
    balance += ratio < kGapRatio && ratio > 1 / kGapRatio ? 1 : -1;
  }
  return balance > 0;
}

/// Finds the rows that differ from a row by one level of one grid column.
class Grid {
 public:
  explicit Grid(const Table& table)
      : weights_(table.weights),
        hashes_(table.rows()),
        cell_weights_(table.rows()),
        slots_(std::bit_ceil(8 * hashes_.size()), -1) {
    for (Index a = 0; a < table.values.cols(); ++a) {
      Levels levels = levels_of(table.values.col(a));
      for (Index row = 0; row < table.rows(); ++row) hashes_[row] += term(a, levels.of_row[row]);
      if (is_grid(levels)) axes_.emplace_back(a, std::move(levels.of_row));
    }
    for (Index row = 0; row < table.rows(); ++row) {
      int& first = slots_[slot_of(hashes_[row])];
      if (first < 0) first = static_cast<int>(row);
      cell_weights_[first] += weights_[row];
    }
  }

  [[nodiscard]] bool is_isolated(Index row) const {
    return std::ranges::all_of(axes_, [&](const Axis& axis) {
      return beside(row, axis, -1) == 0 && beside(row, axis, 1) == 0;
    });
  }

  /// The variance of the cells over that of Poisson counts. A histogram's curvature adds to their
  /// second differences, but hardly to the third differences of their logs, which need no zeros.
  [[nodiscard]] double dispersion() const {
    std::vector<double> second, third;
    for (Index row = 0; row < weights_.size(); ++row) {
      for (const Axis& axis : axes_) {
        const Eigen::Array4d cells{beside(row, axis, -1), weights_[row], beside(row, axis, 1),
                                   beside(row, axis, 2)};
        const double sides = cells[0] + cells[2];
        second.push_back(std::pow(sides - (2 * cells[1]), 2) / (sides + (4 * cells[1])));
        if (cells.minCoeff() == 0) continue;
        const Eigen::Array4d signs{-1, 3, -3, 1};
        third.push_back(std::pow((signs * cells.log()).sum(), 2) / (signs.square() / cells).sum());
      }
    }
    if (weights_.size() < kLeastCells || second.empty()) return 1;
    const bool is_full = 2 * third.size() > second.size();
    return std::min(median(second), median(is_full ? third : second)) / kMedianChiSquare;
  }

 private:
  using Axis = std::pair<Index, std::vector<Index>>;  ///< A column, and each row's level in it.

  /// A row's hash is a sum over its cells, so a neighbour's follows from it by changing one term.
  static std::uint64_t term(Index column, Index level) { return derive(column << 32, level); }

  /// By linear probing. The slots are so many that a missing cell, the usual case, takes one look.
  [[nodiscard]] std::size_t slot_of(std::uint64_t hash) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t slot = hash & mask;
    while (slots_[slot] >= 0 && hashes_[slots_[slot]] != hash) slot = (slot + 1) & mask;
    return slot;
  }

  /// The weight of a neighbour.
  [[nodiscard]] double beside(Index row, const Axis& axis, Index offset) const {
    const auto& [a, levels] = axis;
    const int first =
        slots_[slot_of(hashes_[row] - term(a, levels[row]) + term(a, levels[row] + offset))];
    return first >= 0 ? cell_weights_[first] : 0;
  }

  const Vector& weights_;
  std::vector<std::uint64_t> hashes_;
  std::vector<Axis> axes_;
  std::vector<double> cell_weights_;  ///< At the first row of each cell.
  std::vector<int> slots_;            ///< A hash table of those rows.
};

/// A coarse table of true counts is rough too, but has tails in which cells hold single rows.
double unit_of_full_grid(const Grid& grid, double lightest) {
  if (unit_or_one(lightest) == 1) return 1;
  const double dispersion = grid.dispersion();
  return dispersion < kLeastDispersion ? 1 : std::min(dispersion, kMostUnitOverLightest * lightest);
}

/// The weights descend.
Index count_point_masses(const Vector& weights) {
  const double typical = weights[weights.size() / 2];
  for (Index count = std::min(kMostPointMasses, weights.size() / 2); count > 0; --count) {
    const double next = weights[count];
    if (weights[count - 1] >= kPointMassFactor * next * std::sqrt(next / typical)) return count;
  }
  return 0;
}

/// The greatest u that is the weighted mean of the weights once they are trimmed to kMostUnits * u.
double trimmed_unit(const Vector& weights) {
  const double least = std::min(kLeastObservations, static_cast<double>(weights.size()) / 4);
  for (double unit = weights.maxCoeff();;) {
    const Vector trimmed = weights.cwiseMin(kMostUnits * unit);
    const double next = std::min(trimmed.squaredNorm() / trimmed.sum(), trimmed.sum() / least);
    if (next > 0.99 * unit) return next;
    unit = next;
  }
}

}  // namespace

bool are_single_rows(const Vector& weights) {
  return weights.maxCoeff() <= kMostUnits &&
         unit_or_one(weights.squaredNorm() / weights.sum()) == 1;
}

Evidence evidence_of(const Table& table) {
  Evidence evidence{.weights = table.weights, .witnesses = {}};
  if (table.rows() <= kMostPointMasses) return evidence;
  const Grid grid(table);
  std::vector<Index> rows = first_indices(table.rows());
  std::erase_if(rows, [&](Index row) { return !grid.is_isolated(row); });
  if (std::ssize(rows) < std::min(kLeastWitnesses, (table.rows() + 1) / 2)) {
    evidence.unit = unit_of_full_grid(grid, table.weights.minCoeff());
    evidence.weights /= evidence.unit;
    return evidence;
  }
  std::vector<std::pair<double, Index>> by_weight;
  by_weight.reserve(rows.size());
  for (const Index row : rows) by_weight.emplace_back(-table.weights[row], row);
  sort_pairs(std::span(by_weight));
  std::ranges::transform(by_weight, rows.begin(), &std::pair<double, Index>::second);
  rows.erase(rows.begin(), rows.begin() + count_point_masses(take(table.weights, rows)));
  evidence.unit = unit_or_one(trimmed_unit(take(table.weights, rows)));
  evidence.weights /= evidence.unit;
  for (const Index row : rows) evidence.weights[row] = std::min(evidence.weights[row], kMostUnits);
  evidence.witnesses = std::move(rows);
  return evidence;
}

}  // namespace mixscout
