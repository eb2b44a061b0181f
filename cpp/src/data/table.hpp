// A bounded copy of rows, on which searches run.
#pragma once

#include <vector>

#include "mixscout/survey.hpp"

namespace mixscout {

struct Table {
  Matrix values;
  Vector weights;  ///< All positive.
  Labels labels;   ///< Empty for unlabelled data.
  /// Whether these are all the rows of the data, rather than a sample of them.
  bool is_complete = false;

  [[nodiscard]] Index rows() const { return values.rows(); }
  [[nodiscard]] Samples samples() const;
  [[nodiscard]] Table subset(const std::vector<Index>& rows) const;
  /// Adds the rows that it does not hold yet.
  void include(const Table& other);
  /// At most `most` evenly spaced rows.
  [[nodiscard]] Table thinned(Index most) const;
};

/// Weights that average less than 1 cannot be frequencies. This factor scales them to average 1.
inline double weight_scale_of(const Survey& survey) {
  return std::max(1.0, static_cast<double>(survey.rows) / survey.weight);
}

/// The survey's first `most` sampled rows, with the labelled and distinct rows that it kept. Equal
/// rows become one, of their total weight, so a frequency table and its rows give the same table.
/// `totals` gets for each row an unbiased estimate of what it and its equals weigh in all the data.
Table table_from(const Survey& survey, Index most, bool with_labels, Vector* totals = nullptr);

/// Puts the rows in an order that depends neither on their old order, nor on the order or units of
/// the columns.
void sort_canonically(Table& table, const Vector& centre, const Vector& scale);

}  // namespace mixscout
