#include "estimators/kmeans/rows.hpp"

#include "base/covariance.hpp"
#include "base/indexing.hpp"
#include "base/large_array.hpp"
#include "engine/access.hpp"
#include "estimators/kmeans/medians.hpp"
#include "estimators/kmeans/requests.hpp"

namespace mixscout::kmeans {
namespace {

/// The scatter within the groups: the total less that between them.
Matrix within_scatter(const Moments& total, const Groups& groups) {
  const Matrix gaps =
      groups.masses.cwiseSqrt().asDiagonal() * (groups.centres.rowwise() - total.mean.transpose());
  if (Covariance(total.scatter).is_diagonal())
    return total.scatter - gaps.colwise().squaredNorm().transpose();
  return total.scatter - (gaps.transpose() * gaps);
}

/// Empty if the moments were summed about pivots so far away that they lost digits.
std::optional<Moments> accurate_total(const std::vector<Moments>& groups, const Matrix& pivots) {
  Moments total;
  Vector offsets = Vector::Zero(pivots.cols());
  for (Index j = 0; j < pivots.rows(); ++j) {
    total += groups[j];
    offsets += groups[j].mass * (groups[j].mean - pivots.row(j).transpose()).cwiseAbs2();
  }
  if (total.mass == 0 || (offsets - (10 * Covariance(total.scatter).variances())).maxCoeff() > 0)
    return {};
  return total;
}

}  // namespace

Rows::Rows(const Data& data, std::vector<Index> columns, double weight_scale,
           std::optional<double> outlier_cost, Runtime& runtime)
    : data_(data),
      columns_(std::move(columns)),
      weight_scale_(weight_scale),
      outlier_cost_(outlier_cost),
      runtime_(runtime) {}

Rows::Rows(const Table& table, Runtime& runtime)
    : Rows(table.samples(), first_indices(table.values.cols()), 1, {}, runtime) {}

PassSpec Rows::placed(PassSpec request, const Objective& objective,
                      const Clusters& clusters) const {
  request.density.allows_float32 =
      (data_.source != nullptr || data_.samples.is_float32) && suits_float32(objective, clusters);
  if (std::ssize(columns_) < data_.columns()) request.density.columns = columns_;
  request.weight_scale = weight_scale_;
  return request;
}

Groups Rows::by_means(const Objective& objective, const Clusters& clusters) {
  if (auto request = total_ ? linear_request(objective, clusters) : std::nullopt) {
    request->order = MomentOrder::means;
    Groups groups = groups_of(
        ask(data_, placed(std::move(*request), objective, clusters), runtime_).components);
    groups.spreads.push_back(within_scatter(*total_, groups));
    // A step that shrinks a column's scatter this much has outrun the request's own test.
    if ((Covariance(groups.spreads[0]).variances() + (total_->mass * objective.rounding) -
         (1e-7 * Covariance(total_->scatter).variances()))
            .minCoeff() > 0) {
      return groups;
    }
  }
  PassSpec request = placed(cost_request(objective, clusters, outlier_cost_), objective, clusters);
  request.order = order_of(objective);
  const bool seeks_total = !total_ && !objective.per_cluster;
  // Its errors would be magnified at every later step.
  if (seeks_total) request.density.allows_float32 = false;
  Statistics statistics = ask(data_, request, runtime_);
  if (seeks_total && statistics.background_mass == 0) {
    total_ = accurate_total(statistics.components, clusters.centres);
  }
  Groups groups = groups_of(std::move(statistics.components));
  groups.set_aside = statistics.background_mass;
  return groups;
}

Groups Rows::by_medians(const Objective& objective, const Clusters& clusters) {
  const Samples& samples = data_.samples;
  if (assignments_.labels.size() == 0) {
    assignments_ = {large_array<Labels>(samples.rows, 1), large_array<Mask>(samples.rows, 1)};
  }
  run_pass(samples, placed(cost_request(objective, clusters, outlier_cost_), objective, clusters),
           runtime_,
           {.labels = assignments_.labels.data(), .outliers = assignments_.outliers.data()});
  Groups groups =
      median_groups(samples, columns_, assignments_, clusters.centres, order_, runtime_);
  groups.masses *= weight_scale_;
  groups.set_aside *= weight_scale_;
  for (Matrix& spread : groups.spreads) spread *= weight_scale_;
  return groups;
}

Groups Rows::regroup(const Objective& objective, Clusters clusters) {
  for (Index attempt = 0;; ++attempt) {
    Groups groups =
        objective.uses_medians() ? by_medians(objective, clusters) : by_means(objective, clusters);
    const Index n_empty = (groups.masses.array() == 0).count();
    if (n_empty == 0 || attempt == clusters.k()) return groups;
    const auto n_outliers = static_cast<Index>(std::min(groups.set_aside, 4096.0));
    const RowSelection rows = costliest(objective, clusters, n_empty + n_outliers);
    Index next = outlier_cost_ ? (rows.priorities.array() < 0).count() : 0;
    if (next == rows.values.rows()) return groups;
    Index largest = 0;
    groups.masses.maxCoeff(&largest);
    for (Index j = 0; j < clusters.k() && next < rows.values.rows(); ++j) {
      if (groups.masses[j] > 0) continue;
      clusters.centres.row(j) = take(rows.values.row(next++), columns_);
      if (clusters.factors.size() > 1) clusters.factors[j] = clusters.factors[largest];
    }
  }
}

RowSelection Rows::costliest(const Objective& objective, const Clusters& clusters,
                             Index count) const {
  PassSpec request = placed(cost_request(objective, clusters, outlier_cost_), objective, clusters);
  request.n_least_likely = count;
  return ask(data_, request, runtime_).least_likely;
}

Labels labels_of(const Table& table, const Objective& objective, const Clusters& clusters,
                 Runtime& runtime) {
  Labels labels(table.rows());
  run_pass(table.values, cost_request(objective, clusters), runtime, {.labels = labels.data()});
  return labels;
}

Matrix distances_of(const Table& table, const Objective& objective, const Clusters& clusters,
                    Runtime& runtime) {
  Matrix distances(table.rows(), clusters.k());
  run_pass(table.values, distance_request(objective, clusters), runtime,
           {.distances = distances.data()});
  return distances;
}

std::vector<Moments> moments_of(const Table& table, const Labels& labels, const Matrix& pivots,
                                MomentOrder order, Runtime& runtime) {
  PassSpec request;
  request.density.form = DensityForm::given;
  request.density.centres = pivots;
  request.density.offsets = Vector::Zero(pivots.rows());
  request.assignment = Assignment::nearest;
  request.order = order;
  Samples samples = table.samples();
  samples.start_labels = {labels.data(), labels.data() + labels.size()};
  return run_pass(samples, request, runtime).components;
}

}  // namespace mixscout::kmeans
