#include "data/dependence.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>
#include <utility>

#include "base/indexing.hpp"
#include "base/low_rank.hpp"
#include "base/random.hpp"
#include "mixscout/limits.hpp"

namespace mixscout {
namespace {

/// The share of a column's variance that others may leave unexplained. It allows for data that was
/// stored as float32, or with seven digits.
constexpr double kUnexplained = 1e-10;
/// How far a single row may stray from a relation, as a share of the column's scale.
constexpr double kTolerance = 1e-2;
/// Relations are looked for in so many pairs of rows, and combinations in 4 more for each column.
constexpr Index kPairs = 512;

/// The directions between pairs of rows. Their scatter has the rank of the covariance, but a far
/// cluster or outlier cannot make it look singular, since each pair counts the same.
Matrix directions_of(const Matrix& rows, const Vector& scale, Index most) {
  const Index n = rows.rows();
  Matrix directions(std::min(n, most), rows.cols());
  for (Index row = 0; row < directions.rows(); ++row) {
    auto gap = directions.row(row);
    gap = (rows.row(row) - rows.row((row + 1) % n)).cwiseQuotient(scale.transpose());
    gap = gap.array().isNaN().select(0, gap);
    if (gap.norm() > 0) gap /= gap.norm();
  }
  return directions;
}

/// Builds the Cholesky factor of the columns that are kept, one at a time.
class Basis {
 public:
  explicit Basis(Matrix scatter)
      : scatter_(std::move(scatter)), factor_(Matrix::Zero(scatter_.rows(), scatter_.rows())) {}

  /// The slopes by which one kept column explains this one, or nothing.
  [[nodiscard]] Vector as_copy(Index column) const {
    for (const Index other : kept_) {
      const double slope = scatter_(column, other) / scatter_(other, other);
      if (is_explained(column, slope * scatter_(column, other))) {
        return slope * Vector::Unit(scatter_.rows(), other);
      }
    }
    return {};
  }

  /// The slopes by which the kept columns together explain this one, or nothing.
  [[nodiscard]] Vector as_combination(Index column) {
    const Index size = std::ssize(kept_);
    auto loadings = factor_.row(size).head(size);
    for (Index b = 0; b < size; ++b) {
      loadings[b] = (scatter_(column, kept_[b]) - factor_.row(b).head(b).dot(loadings.head(b))) /
                    factor_(b, b);
    }
    if (!is_explained(column, loadings.squaredNorm())) {
      factor_(size, size) = std::sqrt(scatter_(column, column) - loadings.squaredNorm());
      return {};
    }
    Vector slopes = Vector::Zero(scatter_.rows());
    for (Index b = size - 1; b >= 0; --b) {
      slopes[kept_[b]] = loadings[b] / factor_(b, b);
      loadings.head(b) -= slopes[kept_[b]] * factor_.row(b).head(b);
    }
    return slopes;
  }

  [[nodiscard]] bool varies(Index column) const { return scatter_(column, column) > 0; }
  void keep(Index column) { kept_.push_back(column); }

 private:
  [[nodiscard]] bool is_explained(Index column, double explained) const {
    return explained > (1 - kUnexplained) * scatter_(column, column);
  }

  Matrix scatter_, factor_;
  std::vector<Index> kept_;
};

/// column = its value in the anchor row + slopes * (the sources less their values there).
class Relation {
 public:
  /// The slopes are between columns in units of `scale`. The anchor is one of the rows.
  Relation(Index column, std::vector<Index> sources, const Vector& slopes, const Matrix& rows,
           const Vector& scale)
      : column_(column),
        sources_(std::move(sources)),
        slopes_(scale[column] * slopes.cwiseQuotient(take(scale, sources_))),
        scale_(scale[column]) {
    Index anchor = 0;
    while (std::isnan(rows(anchor, column))) ++anchor;
    origin_ = rows(anchor, column);
    origins_ = rows.row(anchor)(sources_);
  }

  [[nodiscard]] Index column() const { return column_; }
  [[nodiscard]] double intercept() const { return origin_ - slopes_.dot(origins_); }

  /// Their sources are columns of the data.
  void append_terms(std::vector<Slope>& terms) const {
    for (Index i = 0; i < slopes_.size(); ++i) terms.push_back({column_, sources_[i], slopes_[i]});
  }

  [[nodiscard]] bool is_multiple() const {
    return (slopes_.array() >= 0).all() && std::abs(intercept()) < 1e-5 * scale_;
  }

  /// Whether the column tells nothing more than its sources, in any row.
  [[nodiscard]] bool always_holds(const Samples& rows, Runtime& runtime) const {
    constexpr Index kBlock = 16384;
    std::atomic<bool> holds = true;
    runtime.parallel_for((rows.rows + kBlock - 1) / kBlock, [&](Index block) {
      const Index end = std::min(rows.rows, (block + 1) * kBlock);
      for (Index row = block * kBlock; row < end && holds; ++row) {
        // The errors of the slopes count for more in a far row.
        const double limit =
            (kTolerance * scale_) + (1e-5 * std::abs(rows(row, column_) - origin_));
        const bool counts = !std::isnan(limit) && rows.weight(row) > 0;
        if (counts && !(misfit(rows, row) <= limit)) holds = false;
      }
    });
    return holds;
  }

  /// In nine tenths of the rows that have all its values. The limit is far below the small gaps
  /// between rows, since on the scale of the whole column far clusters fit almost any relation.
  [[nodiscard]] bool mostly_holds(const Samples& rows) const {
    std::vector<double> gaps;
    for (Index row = 1; row < rows.rows; ++row) {
      const double gap = std::abs(rows(row, column_) - rows(row - 1, column_));
      if (gap > 0) gaps.push_back(gap);
    }
    if (gaps.empty()) return false;
    const auto small = gaps.begin() + (std::ssize(gaps) / 100);
    std::ranges::nth_element(gaps, small);
    Index balance = 0;
    for (Index row = 0; row < rows.rows; ++row) {
      const double error = misfit(rows, row);
      if (!std::isnan(error)) balance += error <= 0.1 * *small ? 1 : -9;
    }
    return balance > 0;
  }

 private:
  [[nodiscard]] double misfit(const Samples& rows, Index row) const {
    double residual = rows(row, column_) - origin_;
    for (Index i = 0; i < slopes_.size(); ++i)
      residual -= slopes_[i] * (rows(row, sources_[i]) - origins_[i]);
    return std::abs(residual);
  }

  Index column_;
  std::vector<Index> sources_;
  Vector slopes_, origins_;
  double scale_, origin_;
};

/// The relations that the scatter of these rows suggests, each to earlier columns of `order`.
/// Only the first `n_combinable` of them may be combinations; the rest may be copies.
std::vector<Relation> relations_in(const Matrix& rows, const Vector& scale,
                                   const std::vector<Index>& order, Index n_combinable) {
  std::vector<Relation> relations;
  const Matrix directions = directions_of(rows, scale, kPairs + (4 * rows.cols()));
  Basis basis(inner_products(directions, directions));
  for (Index i = 0; i < std::ssize(order); ++i) {
    const Index column = order[i];
    poll_this_call();
    if (!basis.varies(column)) continue;
    Vector slopes = basis.as_copy(column);
    if (slopes.size() == 0 && i < n_combinable) slopes = basis.as_combination(column);
    if (slopes.size() == 0) {
      basis.keep(column);
      continue;
    }
    std::vector<Index> sources = first_indices(slopes.size());
    std::erase_if(sources, [&](Index a) { return slopes[a] == 0; });
    relations.emplace_back(column, sources, take(slopes, sources), rows, scale);
  }
  return relations;
}

/// The copies among those relations, with no d x d work: a column is compared only with those that
/// lie at nearly the same angle to a random vector.
std::vector<Relation> copies_in(const Matrix& rows, const Vector& scale,
                                const std::vector<Index>& order) {
  const Matrix by_column = directions_of(rows, scale, kPairs).transpose();
  Random random(0);
  Vector probe(by_column.cols());
  for (double& entry : probe) entry = random.uniform() - 0.5;
  probe.normalize();
  const double reach = 2 * std::sqrt(kUnexplained);
  std::multimap<double, Index> kept;
  std::vector<Relation> relations;
  for (const Index column : order) {
    poll_this_call();
    const auto own = by_column.row(column);
    const double squares = own.squaredNorm();
    if (!(squares > 0)) continue;
    const double cosine = std::abs(own.dot(probe)) / std::sqrt(squares);
    const auto is_copy_of = [&](const auto& entry) {
      const auto other = by_column.row(entry.second);
      const double slope = own.dot(other) / other.squaredNorm();
      if (!(slope * own.dot(other) > (1 - kUnexplained) * squares)) return false;
      relations.emplace_back(column, std::vector{entry.second}, Vector{{slope}}, rows, scale);
      return true;
    };
    if (std::none_of(kept.lower_bound(cosine - reach), kept.upper_bound(cosine + reach),
                     is_copy_of))
      kept.emplace(cosine, column);
  }
  return relations;
}

/// A few exceptions or gaps hide a relation from the scatter of many rows, but seldom from those of
/// several small blocks of complete rows.
std::vector<Relation> relations_in_blocks(const Table& table, const Vector& scale,
                                          const std::vector<Index>& order) {
  constexpr Index kBlocks = 4;
  constexpr Index kMostColumns = 64;
  std::vector<Relation> relations;
  if (order.size() < 2 || std::ssize(order) > kMostColumns) return relations;
  const Index size = (2 * std::ssize(order)) + 8;
  std::vector<Index> members;
  for (Index row = 0, n_blocks = 0; row < table.rows() && n_blocks < kBlocks; ++row) {
    if (std::ranges::none_of(order, [&](Index a) { return std::isnan(table.values(row, a)); }))
      members.push_back(row);
    if (std::ssize(members) < size) continue;
    const Matrix block = take_rows(table.values, std::exchange(members, {}));
    // In so few rows, columns that seldom change agree by chance.
    std::vector<Index> lively = order;
    std::erase_if(lively, [&](Index a) {
      const auto values = block.col(a).array();
      return 2 * (values.head(size - 1) == values.tail(size - 1)).count() > size;
    });
    std::ranges::move(relations_in(block, scale, lively, std::ssize(lively)),
                      std::back_inserter(relations));
    ++n_blocks;
  }
  return relations;
}

}  // namespace

Dependence no_dependence(Index n_columns) {
  return {first_indices(n_columns), {}, Vector::Zero(n_columns), Vector::Zero(n_columns)};
}

Dependence find_dependence(const Survey& survey, const Table& table, const Samples& rows,
                           const Vector& scale, const Vector& rank, Redundancy redundancy,
                           Runtime& runtime) {
  const Index d = table.values.cols();
  Dependence dependence = no_dependence(d);
  std::vector<Index> order = first_indices(d);
  // Copies tie, but for rounding errors; the earlier one is then kept. Columns with gaps go last,
  // since they can stand in only for a copy with the same gaps.
  std::ranges::stable_sort(order, {}, [&](Index a) {
    return std::pair(survey.has_missing[a], static_cast<float>(rank[a]));
  });
  const auto drop = [&](Index column, double intercept) {
    if (dependence.columns.size() == 1) return;
    std::erase(dependence.columns, column);
    dependence.intercepts[column] = intercept;
  };
  const auto is_constant = [&](Index a) { return survey.minimum[a] == survey.maximum[a]; };
  for (const Index a : order) {
    if (is_constant(a) && redundancy >= Redundancy::copies) drop(a, survey.minimum[a]);
  }
  std::erase_if(order, is_constant);

  const auto blur_if_near = [&](const Relation& relation) {
    const Index a = relation.column();
    if (dependence.blur[a] == 0 && relation.mostly_holds(table.values))
      dependence.blur[a] = std::pow(kTolerance * scale[a], 2);
  };
  // With few rows the rank is low by accident, and only copies are dropped.
  const Index n_combinable =
      redundancy == Redundancy::combinations && table.rows() > 2 * std::ssize(order)
          ? std::ranges::count_if(order, [&](Index a) { return !survey.has_missing[a]; })
          : 0;
  const bool seeks_copies_alone = n_combinable == 0 && d > kMaxNarrowColumns;
  for (const Relation& relation : seeks_copies_alone
                                      ? copies_in(table.values, scale, order)
                                      : relations_in(table.values, scale, order, n_combinable)) {
    std::erase(order, relation.column());
    const bool needs_multiple = redundancy == Redundancy::multiples;
    if (needs_multiple && !relation.is_multiple()) continue;
    if (relation.always_holds(rows, runtime)) {
      relation.append_terms(dependence.terms);
      drop(relation.column(), needs_multiple ? 0 : relation.intercept());
    } else {
      blur_if_near(relation);
    }
  }
  if (redundancy == Redundancy::combinations)
    std::ranges::for_each(relations_in_blocks(table, scale, order), blur_if_near);
  for (Slope& term : dependence.terms)
    term.source =
        std::ranges::lower_bound(dependence.columns, term.source) - dependence.columns.begin();
  return dependence;
}

}  // namespace mixscout
