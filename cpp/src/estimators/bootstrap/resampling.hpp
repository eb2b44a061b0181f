// Draws of the rows, and the loop that refits to each.
#pragma once

#include "base/random.hpp"
#include "base/runtime.hpp"
#include "data/table.hpp"
#include "mixscout/bootstrap.hpp"

namespace mixscout::resampling {

/// The share of the observations that a bootstrap resample holds at least once: 1 - 1 / e.
inline constexpr double kKeptShare = 0.6321205588285577;

/// All the rows, with equal ones merged, as so many observations.
class Population {
 public:
  /// `request` says which values are valid.
  Population(const Samples& samples, SurveyRequest request, bool with_labels,
             const Control& control);

  [[nodiscard]] const Table& table() const { return table_; }

  /// Each observation a Poisson number of times, 1 on average. The weights count the draws.
  [[nodiscard]] Table resample(Random& random) const;
  /// Each observation at most once, so that a fit meets no tie that the data lacks. Every labelled
  /// class keeps a row.
  [[nodiscard]] Table subsample(Random& random) const;

 private:
  Table table_;
  double unit_ = 1;  ///< The weight of one observation.
};

/// Gets the number of a resample, its random numbers, and a control for one thread.
using Refit = std::function<void(Index, Random&, const Control&)>;

/// Throws std::invalid_argument unless there are from 2 resamples to as many as may be kept, each
/// of which leaves `n_values` numbers.
void check_count(const BootstrapOptions& options, Index n_values);

void for_each_resample(const BootstrapOptions& options, const Control& control, const Refit& refit);

/// For each row of a square matrix, a column of its own. The most similar pairs go first.
std::vector<Index> matched(const Matrix& similarities);

}  // namespace mixscout::resampling
