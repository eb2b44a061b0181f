#include "base/indexing.hpp"
#include "base/large_array.hpp"
#include "engine/compiled_pass.hpp"
#include "engine/value_checks.hpp"
#include "estimators/kmeans/requests.hpp"

namespace mixscout {

using namespace kmeans;

struct KMeansPredictor::Compiled {
  explicit Compiled(const KMeansModel& model)
      : objective{model.metric, model.factors.size() > 1, model.rounding, {}},
        clusters{take_columns(model.centres, model.informative_columns), model.factors,
                 model.mean_cost, 1},
        columns(model.informative_columns),
        n_columns(model.centres.cols()),
        outlier_cost(model.outlier_cost) {}

  template <class MakeRequest>
  Statistics run(const LazyPass& pass, MakeRequest&& make_request, const Samples& samples,
                 const kernels::Outputs& outputs, const Control& control) const {
    Runtime runtime(control);
    const bool skips_columns = std::ssize(columns) < n_columns;
    if (skips_columns) check_all_values(samples, {Domain()}, false, runtime);
    return pass
        .get(n_columns,
             [&] {
               PassSpec request = make_request();
               request.density.allows_float32 = suits_float32(objective, clusters);
               if (skips_columns) request.density.columns = columns;
               return request;
             })
        .run(samples, runtime, outputs);
  }

  Objective objective;
  Clusters clusters;
  std::vector<Index> columns;
  Index n_columns;
  std::optional<double> outlier_cost;
  LazyPass labelling, screening, measuring, scoring;
};

KMeansPredictor::KMeansPredictor(const KMeansModel& model) {
  model.validate();
  compiled_ = std::make_shared<Compiled>(model);
}

Labels KMeansPredictor::predict(const Samples& samples, const Control& control) const {
  const Compiled& model = *compiled_;
  const auto request = [&] {
    auto linear = linear_request(model.objective, model.clusters);
    return linear ? std::move(*linear) : cost_request(model.objective, model.clusters);
  };
  auto labels = large_array<Labels>(samples.rows, 1);
  model.run(model.labelling, request, samples, {.labels = labels.data()}, control);
  return labels;
}

Assignments KMeansPredictor::assign(const Samples& samples, const Control& control) const {
  const Compiled& model = *compiled_;
  // The labels are predict's own, as another form of the costs could round a near tie otherwise.
  Assignments rows{predict(samples, control), Mask::Zero(samples.rows)};
  if (!model.outlier_cost) return rows;
  model.run(
      model.screening,
      [&] { return cost_request(model.objective, model.clusters, model.outlier_cost); }, samples,
      {.outliers = rows.outliers.data()}, control);
  return rows;
}

Matrix KMeansPredictor::transform(const Samples& samples, const Control& control) const {
  const Compiled& model = *compiled_;
  auto distances = large_array<Matrix>(samples.rows, model.clusters.k());
  model.run(
      model.measuring, [&] { return distance_request(model.objective, model.clusters); }, samples,
      {.distances = distances.data()}, control);
  return distances;
}

double KMeansPredictor::inertia(const Samples& samples, const Control& control) const {
  const Compiled& model = *compiled_;
  check_shape(samples);
  check_weights_and_labels(samples);
  const Statistics statistics = model.run(
      model.scoring, [&] { return cost_request(model.objective, model.clusters); }, samples, {},
      control);
  return cost_per_score(model.objective) * statistics.log_likelihood;
}

}  // namespace mixscout
