// The rows that a step runs over: a table, or all the data wherever it is held.
#pragma once

#include <atomic>
#include <memory>

#include "data/prepared.hpp"
#include "kernels/interface.hpp"

namespace mixscout {

/// A view: whatever it was made from must outlive it. Models see the informative columns only.
class RowSet {
 public:
  /// A sample of the prepared data, or all of it, that holds the informative columns.
  RowSet(const Table& table, const Prepared& prepared, Runtime& runtime);
  /// All the data, read in place.
  RowSet(const Data& data, const Prepared& prepared, Runtime& runtime);
  /// Rows as they are, with every column. They stand for themselves.
  RowSet(const Data& data, double weight, bool has_missing, Runtime& runtime);

  /// Some of these rows, on the informative columns. Work on them counts as work on these.
  [[nodiscard]] RowSet part(const Table& table) const;
  /// The same rows with these starting labels.
  [[nodiscard]] RowSet with_start_labels(const Labels& labels) const;

  /// The same rows with other weights, each bound to its part and starting there.
  [[nodiscard]] RowSet with_partition(const Labels& parts, const Vector& weights) const;

  /// A fresh sample of all the data, which these rows are.
  [[nodiscard]] Table resample(const Prepared& prepared, Index n_rows) const {
    return prepared.resample(data_, n_rows, *runtime_);
  }

  /// Completes the request with the columns to read and the scale of the weights, and runs it.
  /// Outputs are for rows in memory only.
  [[nodiscard]] Statistics pass(PassSpec& request, const kernels::Outputs& outputs = {}) const;

  [[nodiscard]] const Table* table() const { return table_; }  ///< Null unless it is a table.
  [[nodiscard]] const Samples& samples() const { return data_.samples; }  ///< If in memory.
  /// The number of observations that the rows count as.
  [[nodiscard]] double weight() const { return weight_; }
  /// What one row of the user's data weighs here: about 0.01 in a sample of one row in a hundred.
  [[nodiscard]] double sampling_rate() const { return std::min(1.0, weight_ / stands_for_); }
  [[nodiscard]] Runtime& runtime() const { return *runtime_; }
  /// Roughly the multiply-adds spent on tables. Unlike a clock, it is the same on every run.
  [[nodiscard]] std::int64_t work() const { return *work_; }

 private:
  Data data_;
  const Table* table_ = nullptr;
  std::vector<Index> columns_;
  bool has_missing_;
  double weight_scale_ = 1;
  double weight_, stands_for_;
  Runtime* runtime_;
  std::shared_ptr<std::atomic<std::int64_t>> work_ = std::make_shared<std::atomic<std::int64_t>>(0);
};

}  // namespace mixscout
