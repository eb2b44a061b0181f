#include "mixscout/clustering.hpp"

#include "bindings.hpp"

namespace mixscout::python {

void bind_clustering(py::module_& module) {
  Record<ClusteringOptions>(module, "ClusteringOptions")
      .field("mixture", &ClusteringOptions::mixture)
      .field("n_clusters", &ClusteringOptions::n_clusters)
      .field("min_cluster_size", &ClusteringOptions::min_cluster_size);

  Record<Join>(module, "Join")
      .field("left", &Join::left)
      .field("right", &Join::right)
      .field("height", &Join::height)
      .field("separation", &Join::separation)
      .field("sets_aside", &Join::sets_aside);

  Record<Partition>(module, "Partition")
      .field("n_clusters", &Partition::n_clusters)
      .field("groups", &Partition::groups)
      .field("separation", &Partition::separation);

  Record<ClusteringSummary>(module, "ClusteringSummary")
      .field("mixture", &ClusteringSummary::mixture)
      .field("n_clusters", &ClusteringSummary::n_clusters)
      .field("grouping", &ClusteringSummary::grouping)
      .field("solutions", &ClusteringSummary::solutions)
      .field("tree", &ClusteringSummary::tree);

  module.def("fit_clustering", &fit_clustering, "data"_a, "options"_a, "control"_a, WithoutGil());
  module.def("cut", &cut, "summary"_a, "n_clusters"_a);
}

}  // namespace mixscout::python
