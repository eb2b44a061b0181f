#include "mixscout/kmeans.hpp"

#include "bindings.hpp"

namespace mixscout::python {

template <>
inline constexpr std::array kNames<Metric>{"mahalanobis", "weighted_euclidean",
                                           "weighted_cityblock"};

void bind_kmeans(py::module_& module) {
  Record<KMeansOptions>(module, "KMeansOptions")
      .field("n_clusters", &KMeansOptions::n_clusters)
      .field("metric", &KMeansOptions::metric)
      .field("per_cluster", &KMeansOptions::per_cluster)
      .field("init", &KMeansOptions::init)
      .field("n_init", &KMeansOptions::n_init)
      .field("max_iter", &KMeansOptions::max_iter)
      .field("tol", &KMeansOptions::tol)
      .field("inner_iter", &KMeansOptions::inner_iter)
      .field("seed", &KMeansOptions::seed)
      .field("full_metric", &KMeansOptions::full_metric);

  Record<KMeansModel>(module, "KMeansModel")
      .field("metric", &KMeansModel::metric)
      .field("centres", &KMeansModel::centres)
      .field("informative_columns", &KMeansModel::informative_columns)
      .field("slopes", &KMeansModel::slopes)
      .field("factors", &KMeansModel::factors)
      .field("rounding", &KMeansModel::rounding)
      .field("mean_cost", &KMeansModel::mean_cost)
      .field("outlier_cost", &KMeansModel::outlier_cost)
      .def("metrics", &KMeansModel::metrics)
      .def("weights", &KMeansModel::weights);

  Record<KMeansSummary>(module, "KMeansSummary")
      .field("model", &KMeansSummary::model)
      .field("termination", &KMeansSummary::termination)
      .field("n_rows", &KMeansSummary::n_rows)
      .field("shares", &KMeansSummary::shares)
      .field("history", &KMeansSummary::history);

  py::class_<KMeansPredictor>(module, "KMeansPredictor")
      .def(py::init<const KMeansModel&>(), "model"_a)
      .def("assign", &assign_as_pair<KMeansPredictor>, "samples"_a, "control"_a, WithoutGil())
      .def("predict", &KMeansPredictor::predict, "samples"_a, "control"_a, WithoutGil())
      .def("transform", &KMeansPredictor::transform, "samples"_a, "control"_a, WithoutGil())
      .def("inertia", &KMeansPredictor::inertia, "samples"_a, "control"_a, WithoutGil());

  module.def("fit_kmeans", &fit_kmeans, "data"_a, "options"_a, "control"_a, WithoutGil());
}

}  // namespace mixscout::python
