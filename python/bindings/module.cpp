#include "bindings.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace mixscout::python;
  module.doc() = "The compiled core. It mirrors the C++ headers, and is private to the package.";
  // A type comes before the signatures that name it.
  bind_config(module);
  bind_control(module);
  bind_samples(module);
  bind_mixture(module);
  bind_predictor(module);
  bind_source(module);
  bind_fit(module);
  bind_classifier(module);
  bind_clustering(module);
  bind_online(module);
  bind_kmeans(module);
  bind_sequential(module);
  bind_bootstrap(module);
  bind_saved_model(module);
}
