#include "mixscout/bootstrap.hpp"

#include "bindings.hpp"

namespace mixscout::python {
namespace {

BootstrapOptions watched_options(Index n_resamples, std::uint64_t seed,
                                 const py::function& on_progress) {
  // Shared, so that it can be copied without the GIL.
  return {n_resamples, seed, [function = std::make_shared<py::object>(on_progress)](Index n_done) {
            const GilHeld gil;
            call_python(*function, n_done);
          }};
}

template <class Summary, class Options>
void bind_stability(py::module_& module) {
  module.def("stability",
             py::overload_cast<const Samples&, const Summary&, const Options&,
                               const BootstrapOptions&, const Control&>(&stability),
             "samples"_a, "fit"_a, "options"_a, "bootstrap"_a, "control"_a, WithoutGil());
}

}  // namespace

void bind_bootstrap(py::module_& module) {
  py::class_<BootstrapOptions>(module, "BootstrapOptions")
      .def(py::init(&watched_options), "n_resamples"_a, "seed"_a, "on_progress"_a);

  Record<Stability>(module, "Stability")
      .field("overlaps", &Stability::overlaps)
      .field("n_groups", &Stability::n_groups)
      .field("centres", &Stability::centres)
      .def("mean", &Stability::mean);

  module.def("bootstrap_mixture", &bootstrap_mixture, "samples"_a, "fitted"_a, "options"_a,
             "bootstrap"_a, "control"_a, WithoutGil());
  bind_stability<MixtureSummary, MixtureOptions>(module);
  bind_stability<ClusteringSummary, ClusteringOptions>(module);
  bind_stability<ClassifierSummary, ClassifierOptions>(module);
  bind_stability<SequentialSummary, SequentialOptions>(module);
  bind_stability<KMeansSummary, KMeansOptions>(module);
}

}  // namespace mixscout::python
