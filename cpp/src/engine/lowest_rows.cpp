#include "engine/lowest_rows.hpp"

#include <algorithm>

#include "base/require.hpp"
#include "base/sorting.hpp"

namespace mixscout {
namespace {

RowSelection blank_selection(Index capacity, Index rows, Index columns) {
  return {capacity, Matrix(rows, columns), Vector(rows), Labels(rows), Vector(rows)};
}

}  // namespace

void LowestRows::offer(const Samples& samples, Index first, std::span<const double> priorities) {
  const double threshold = threshold_.load(std::memory_order_relaxed);
  std::unique_lock lock(mutex_, std::defer_lock);
  for (Index i = 0; i < std::ssize(priorities); ++i) {
    if (priorities[i] > threshold || samples.weight(first + i) == 0) [[likely]] {
      continue;
    }
    if (!lock.owns_lock()) lock.lock();
    kept_.emplace_back(priorities[i], first + i);
  }
  if (lock.owns_lock() && std::ssize(kept_) > 2 * capacity_) trim();
}

void LowestRows::trim() {
  if (std::ssize(kept_) <= capacity_) return;
  std::ranges::nth_element(kept_, kept_.begin() + capacity_);
  threshold_ = kept_[capacity_].first;
  kept_.resize(capacity_);
}

RowSelection LowestRows::select(const Samples& samples) {
  sort_pairs(std::span(kept_));
  kept_.resize(std::min(capacity_, std::ssize(kept_)));
  return copy_rows(samples, capacity_, kept_);
}

RowSelection copy_rows(const Samples& samples, Index capacity,
                       std::span<const std::pair<double, Index>> rows) {
  RowSelection selection = blank_selection(capacity, std::ssize(rows), samples.columns);
  for (Index i = 0; i < std::ssize(rows); ++i) {
    const auto [priority, row] = rows[i];
    for (Index column = 0; column < samples.columns; ++column) {
      selection.values(i, column) = samples(row, column);
    }
    selection.weights[i] = samples.weight(row);
    selection.labels[i] = samples.labels.empty() ? kNoLabel : samples.labels[row];
    selection.priorities[i] = priority;
  }
  return selection;
}

RowSelection& RowSelection::operator+=(const RowSelection& other) {
  const Index n_own = values.rows();
  const Index n_other = other.values.rows();
  if (n_other == 0) return *this;
  if (n_own == 0) return *this = other;
  require(values.cols() == other.values.cols(), "the selections differ in their columns");
  RowSelection merged =
      blank_selection(capacity, std::min(capacity, n_own + n_other), values.cols());
  for (Index i = 0, own = 0; i < merged.values.rows(); ++i) {
    const Index theirs = i - own;
    const bool takes_own =
        theirs == n_other || (own < n_own && priorities[own] <= other.priorities[theirs]);
    const RowSelection& from = takes_own ? *this : other;
    const Index row = takes_own ? own++ : theirs;
    merged.values.row(i) = from.values.row(row);
    merged.weights[i] = from.weights[row];
    merged.labels[i] = from.labels[row];
    merged.priorities[i] = from.priorities[row];
  }
  return *this = std::move(merged);
}

}  // namespace mixscout
