// Keeps the rows of lowest priority while several threads offer them.
#pragma once

#include <atomic>
#include <limits>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "mixscout/samples.hpp"

namespace mixscout {

/// The result does not depend on the order of the offers: ties go to the earlier row.
class LowestRows {
 public:
  explicit LowestRows(Index capacity) : capacity_(capacity) {}

  /// Offers consecutive rows, except those of zero weight.
  void offer(const Samples& samples, Index first, std::span<const double> priorities);

  [[nodiscard]] RowSelection select(const Samples& samples);

 private:
  void trim();

  Index capacity_;
  std::mutex mutex_;
  std::atomic<double> threshold_{std::numeric_limits<double>::infinity()};
  std::vector<std::pair<double, Index>> kept_;
};

/// Copies the rows that the pairs (priority, row) name, in their order.
RowSelection copy_rows(const Samples& samples, Index capacity,
                       std::span<const std::pair<double, Index>> rows);

}  // namespace mixscout
