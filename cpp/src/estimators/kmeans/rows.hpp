// The rows of a run: the whole data, or a table of the search.
#pragma once

#include <optional>
#include <vector>

#include "base/runtime.hpp"
#include "data/table.hpp"
#include "engine/pass_spec.hpp"
#include "estimators/kmeans/metric.hpp"

namespace mixscout::kmeans {

/// It views the data, which must outlive it. Each run needs its own, as it learns from its passes.
class Rows {
 public:
  /// `columns` are the informative ones. Rows that cost more than `outlier_cost` are set aside.
  Rows(const Data& data, std::vector<Index> columns, double weight_scale,
       std::optional<double> outlier_cost, Runtime& runtime);
  Rows(const Table& table, Runtime& runtime);

  /// Gives each row to its cheapest cluster, after moving any empty cluster to the costliest row.
  Groups regroup(const Objective& objective, Clusters clusters);

  /// The `count` costliest rows. Those of negative priority are outliers.
  [[nodiscard]] RowSelection costliest(const Objective& objective, const Clusters& clusters,
                                       Index count) const;

  [[nodiscard]] double outlier_cost() const { return outlier_cost_.value_or(0); }
  [[nodiscard]] Runtime& runtime() const { return runtime_; }

 private:
  [[nodiscard]] PassSpec placed(PassSpec request, const Objective& objective,
                                const Clusters& clusters) const;
  Groups by_means(const Objective& objective, const Clusters& clusters);
  Groups by_medians(const Objective& objective, const Clusters& clusters);

  Data data_;
  std::vector<Index> columns_;
  double weight_scale_;
  std::optional<double> outlier_cost_;
  Runtime& runtime_;
  /// Of all rows. Once it is known, a shared metric needs only the groups' means.
  std::optional<Moments> total_;
  // Kept between steps for their memory.
  Assignments assignments_;
  std::vector<Index> order_;
};

/// The cheapest cluster of each row, and its distances to all of them.
Labels labels_of(const Table& table, const Objective& objective, const Clusters& clusters,
                 Runtime& runtime);
Matrix distances_of(const Table& table, const Objective& objective, const Clusters& clusters,
                    Runtime& runtime);

/// The moments of the rows of each label. Each group's mean should lie near its row of `pivots`.
std::vector<Moments> moments_of(const Table& table, const Labels& labels, const Matrix& pivots,
                                MomentOrder order, Runtime& runtime);

}  // namespace mixscout::kmeans
