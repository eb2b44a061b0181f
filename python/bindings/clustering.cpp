#include "mixscout/clustering.hpp"

#include "bindings.hpp"

namespace mixscout::python {

void bind_clustering(py::module_& module) {
  Record<ClusteringOptions>(module, "ClusteringOptions")
      .field("mixture", &ClusteringOptions::mixture)
      .field("n_clusters", &ClusteringOptions::n_clusters);

  Record<Partition>(module, "Partition")
      .field("n_clusters", &Partition::n_clusters)
      .field("groups", &Partition::groups)
      .field("separation", &Partition::separation);

  Record<ClusteringSummary>(module, "ClusteringSummary")
      .field("mixture", &ClusteringSummary::mixture)
      .field("n_clusters", &ClusteringSummary::n_clusters)
      .field("grouping", &ClusteringSummary::grouping)
      .field("solutions", &ClusteringSummary::solutions);

  module.def("fit_clustering", &fit_clustering, "data"_a, "options"_a, "control"_a, WithoutGil());
}

}  // namespace mixscout::python
