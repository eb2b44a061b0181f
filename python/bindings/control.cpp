#include "mixscout/control.hpp"

#include "bindings.hpp"

namespace mixscout::python {
namespace {

void raise_pending_signal() {
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

Control interruptible_control(int n_threads,
                              std::optional<std::function<bool(const Iteration&)>> on_iteration,
                              std::optional<double> max_time) {
  return {.n_threads = n_threads,
          .poll = raise_pending_signal,
          .on_iteration = std::move(on_iteration).value_or(nullptr),
          .max_time = max_time};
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
