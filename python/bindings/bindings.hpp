// The parts of the extension module, one for each subject.
#pragma once

#include "gil.hpp"
#include "record.hpp"

namespace mixscout::python {

using pybind11::literals::operator""_a;

/// Marks a call that runs without the GIL.
using WithoutGil = py::call_guard<GilReleased>;

/// Unlike the fields of a record, the arrays of a pair reach Python without a copy.
template <class AnyPredictor>
std::pair<Labels, Mask> assign_as_pair(const AnyPredictor& predictor, const Samples& samples,
                                       const Control& control) {
  Assignments rows = predictor.assign(samples, control);
  return {std::move(rows.labels), std::move(rows.outliers)};
}

void bind_config(py::module_& module);
void bind_control(py::module_& module);
void bind_samples(py::module_& module);
void bind_mixture(py::module_& module);
void bind_predictor(py::module_& module);
void bind_source(py::module_& module);
void bind_fit(py::module_& module);
void bind_classifier(py::module_& module);
void bind_clustering(py::module_& module);
void bind_online(py::module_& module);
void bind_kmeans(py::module_& module);
void bind_sequential(py::module_& module);
void bind_bootstrap(py::module_& module);
void bind_saved_model(py::module_& module);

}  // namespace mixscout::python
