#include "mixscout/control.hpp"

#include "bindings.hpp"

namespace mixscout::python {
namespace {

void raise_pending_signal() {
  const GilHeld gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

Control interruptible_control(int n_threads, const std::optional<py::function>& on_iteration,
                              std::optional<double> max_time) {
  Control control{.n_threads = n_threads,
                  .poll = raise_pending_signal,
                  .on_iteration = nullptr,
                  .max_time = max_time};
  if (on_iteration) {
    // Shared, since the core copies a Control without the GIL.
    control.on_iteration =
        [function = std::make_shared<py::object>(*on_iteration)](const Iteration& iteration) {
          const GilHeld gil;
          return call_python(*function, iteration).cast<bool>();
        };
  }
  return control;
}

}  // namespace

void bind_control(py::module_& module) {
  Record<Iteration>(module, "Iteration")
      .field("iteration", &Iteration::iteration)
      .field("stage", &Iteration::stage)
      .field("n_components", &Iteration::n_components)
      .field("objective", &Iteration::objective);

  py::class_<Control>(module, "Control")
      .def(py::init(&interruptible_control), "n_threads"_a = 0, "on_iteration"_a = py::none(),
           "max_time"_a = py::none());
}

}  // namespace mixscout::python
