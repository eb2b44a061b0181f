// Cross-validation: what a model says about rows that it was not estimated from.
#pragma once

#include <functional>
#include <vector>

#include "base/runtime.hpp"
#include "data/table.hpp"
#include "mixscout/statistics.hpp"

namespace mixscout::classifier {

/// The labelled rows of a table, dealt to the folds class by class, with their moments.
class Folds {
 public:
  static constexpr Index kCount = 10;
  /// In place of a fold: no row is held out.
  static constexpr Index kNone = kCount;

  /// `completed` is the table's values with the gaps filled in.
  Folds(const Table& table, const Matrix& completed, Index n_classes);

  [[nodiscard]] Index n_classes() const { return std::ssize(moments_[0]); }
  /// The labelled rows, ascending, and the same with their gaps filled in.
  [[nodiscard]] const std::vector<Index>& positions() const { return positions_; }
  [[nodiscard]] const Table& rows() const { return rows_; }
  [[nodiscard]] const Matrix& completed() const { return completed_; }

  /// Their weights, but 0 for the only row of a class, which cannot be predicted without it.
  [[nodiscard]] Vector predictable_weights() const;

  /// The indices into rows() of those outside the fold.
  [[nodiscard]] std::vector<Index> kept(Index fold) const;
  /// Of each class. The scatters are diagonal if full ones would be too slow to factorise.
  [[nodiscard]] std::vector<Moments> kept_moments(Index fold) const;

  /// Gathers predict(fold, its rows) into `width` columns for each of rows().
  [[nodiscard]] Matrix cross_predict(Index width,
                                     const std::function<Matrix(Index, const Table&)>& predict,
                                     Runtime& runtime) const;

 private:
  std::vector<Index> positions_;
  Table rows_;
  Matrix completed_;
  std::vector<std::vector<Index>> members_;
  std::vector<std::vector<Moments>> moments_;
};

/// The rows of each class, ascending. Unlabelled rows are in none.
std::vector<std::vector<Index>> rows_by_class(const Labels& labels, Index n_classes);

/// The weight of the labelled rows of each class.
Vector class_weights(const Table& table, Index n_classes);

/// The least value that has at least this share of the weight at or below it.
double quantile(const Vector& values, const Vector& weights, double level);

/// At most `most` of these, evenly spaced.
std::vector<Index> spaced(const std::vector<Index>& indices, Index most);

}  // namespace mixscout::classifier
