// The book's loop: k-means under the current metric, then the best metric for the partition.
#pragma once

#include <optional>
#include <vector>

#include "estimators/kmeans/rows.hpp"

namespace mixscout::kmeans {

struct Schedule {
  Index max_iter = 0;
  double tol = 0;
  std::optional<Index> inner_iter = 1;
  /// Multiplies J in the reports of the final run. Runs of the search have none, and are silent.
  std::optional<double> report_scale;
};

struct Run {
  explicit Run(Clusters start) : clusters(std::move(start)) {}

  Clusters clusters;
  Vector masses;
  double set_aside = 0;
  std::vector<double> history;  ///< J with the outliers' part. It falls strictly.
  bool is_settled = false;      ///< No label changes any more.
  bool has_converged = false;   ///< Settled, or within the tolerance.

  [[nodiscard]] double inertia() const { return history.back(); }
};

/// Takes the run further, until it converges or has schedule.max_iter iterations in all. It has at
/// least one afterwards. `others` holds rows outside the run that share its metric.
void iterate(Rows& rows, const Objective& objective, const Schedule& schedule, Run& run,
             const Moments& others = {});

/// A new run on a table.
Run run_from(Clusters start, const Table& table, const Objective& objective,
             const Schedule& schedule, Runtime& runtime);

}  // namespace mixscout::kmeans
