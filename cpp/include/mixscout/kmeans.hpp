// k-means that learns its distance: a metric of determinant 1, shared or one per cluster.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "mixscout/data.hpp"
#include "mixscout/predictor.hpp"

namespace mixscout {

/// The cost of row x in a cluster with centre m. J is the sum of the rows' costs.
enum class Metric : std::uint8_t {
  mahalanobis,         ///< (x - m)' V (x - m), about the mean.
  weighted_euclidean,  ///< sum(v (x - m)^2), about the mean.
  weighted_cityblock,  ///< sum(v |x - m|), about the median. It needs the rows in memory.
};

struct KMeansOptions {
  Index n_clusters = 8;
  Metric metric = Metric::mahalanobis;
  bool per_cluster = false;
  /// k x d centres, which are followed from the identity metric with no other start, no polish and
  /// no row set aside. Empty: the fit searches.
  Matrix init;
  /// The number of k-means++ starts. Empty: 20, or fewer if they agree or are costly.
  std::optional<Index> n_init;
  Index max_iter = 300;
  /// Stop when J falls by less than this share. 0 runs until the labels, and with them the metric,
  /// stop changing.
  double tol = 1e-6;
  /// k-means steps for each update of the metric. Empty: until no label changes.
  std::optional<Index> inner_iter = 1;
  std::uint64_t seed = 0;
  /// Learn the whole Mahalanobis matrix, as the book does. Otherwise it is only a diagonal above
  /// 128 columns, and where a search finds that the rows do not support more.
  bool full_metric = false;
};

struct MIXSCOUT_EXPORT KMeansModel {
  Metric metric = Metric::mahalanobis;
  Matrix centres;  ///< k x d.
  /// The ascending columns that distances are measured on. The others are constant or follow from
  /// these.
  std::vector<Index> informative_columns;
  /// One row per column of the data: how it follows from the informative ones. Empty if all are,
  /// and for weights on more than 1,024 columns.
  Matrix slopes;
  /// One, or one per cluster, on the informative columns: the lower triangular F with V = F'F, the
  /// roots of the Euclidean weights, or the city-block weights. Weights, and a diagonal F, are a
  /// single column.
  std::vector<Matrix> factors;
  /// The spread that rounding adds to each informative column. Its cost is part of every row's.
  Vector rounding;
  double mean_cost = 0;                ///< Of a training row.
  std::optional<double> outlier_cost;  ///< A row that costs more than this is an outlier.

  /// Each metric on all d columns: V, or the weights as d x 1. A constant column gets weight 1, and
  /// copies of a column share its weight; with no slopes, one of them has it all.
  [[nodiscard]] std::vector<Matrix> metrics() const;
  /// The diagonal of each of those, in a row. It builds no d x d matrix.
  [[nodiscard]] Matrix weights() const;
  /// Throws std::invalid_argument unless the fields make one consistent, finite model.
  void validate() const;
};

struct KMeansSummary {
  KMeansModel model;
  Termination termination = Termination::converged;
  double n_rows = 0;  ///< The total weight of the data.
  Vector shares;      ///< Each cluster's part of the weight that was not set aside.
  /// J after each iteration of the final run. A row set aside counts as model.outlier_cost.
  std::vector<double> history;
};

/// Labels in the data are ignored, and missing values are refused.
MIXSCOUT_EXPORT KMeansSummary fit_kmeans(const Data& data, const KMeansOptions& options = {},
                                         const Control& control = {});

/// A model made ready, so that even one row is quick. It never changes, and may be shared between
/// threads. Every call checks the values that it reads.
class MIXSCOUT_EXPORT KMeansPredictor {
 public:
  explicit KMeansPredictor(const KMeansModel& model);

  /// The cluster of least cost.
  [[nodiscard]] Labels predict(const Samples& samples, const Control& control = {}) const;
  /// As predict, with the rows that a fit sets aside.
  [[nodiscard]] Assignments assign(const Samples& samples, const Control& control = {}) const;
  /// The distance to each centre: the root of the cost, or the city-block cost itself.
  [[nodiscard]] Matrix transform(const Samples& samples, const Control& control = {}) const;
  /// J of these weighted rows, with none set aside.
  [[nodiscard]] double inertia(const Samples& samples, const Control& control = {}) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace mixscout
