#include "mixscout/samples.hpp"

#include <pybind11/numpy.h>

#include "bindings.hpp"

namespace mixscout::python {
namespace {

template <class Scalar>
using Contiguous = std::optional<py::array_t<Scalar, py::array::c_style>>;

template <class Scalar>
std::span<const Scalar> span_of(const Contiguous<Scalar>& array) {
  if (!array) return {};
  return {array->data(), static_cast<std::size_t>(array->size())};
}

template <class Scalar>
py::array_t<Scalar> copy_of(std::span<const Scalar> entries) {
  return py::array_t<Scalar>(std::ssize(entries), entries.data());
}

/// A read-only view, which keeps the samples alive.
py::array values_of(const py::object& owner) {
  const auto& samples = owner.cast<const Samples&>();
  const py::dtype type = samples.is_float32 ? py::dtype::of<float>() : py::dtype::of<double>();
  const py::array values(
      type, {samples.rows, samples.columns},
      {samples.row_stride * type.itemsize(), samples.column_stride * type.itemsize()},
      samples.values, owner);
  values.attr("setflags")(false);
  return values;
}

Samples without_labels(Samples samples) {
  samples.labels = {};
  return samples;
}

Samples view(const py::array& values, const Contiguous<double>& weights,
             const Contiguous<std::int64_t>& labels, const Contiguous<std::int64_t>& start_labels,
             const Contiguous<double>& start_responsibilities, Index first_row) {
  Samples samples;
  samples.is_float32 = py::isinstance<py::array_t<float>>(values);
  if (values.ndim() != 2 || !(samples.is_float32 || py::isinstance<py::array_t<double>>(values))) {
    throw py::type_error("values must be a matrix of float32 or float64");
  }
  samples.values = values.data();
  samples.rows = values.shape(0);
  samples.columns = values.shape(1);
  samples.row_stride = values.strides(0) / values.itemsize();
  samples.column_stride = values.strides(1) / values.itemsize();
  samples.first_row = first_row;
  samples.weights = span_of(weights);
  samples.labels = span_of(labels);
  samples.start_labels = span_of(start_labels);
  samples.start_responsibilities = span_of(start_responsibilities);
  return samples;
}

void bind_data_error(py::module_& module) {
  PYBIND11_CONSTINIT static py::gil_safe_call_once_and_store<py::object> type;
  type.call_once_and_store_result(
      [&] { return py::exception<DataError>(module, "DataError", PyExc_ValueError); });
  // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 fixes the signature.
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const DataError& error) {
      const py::object instance = type.get_stored()(error.what());
      instance.attr("row") = error.row;
      instance.attr("column") = error.column;
      py::set_error(type.get_stored(), instance);
    }
  });
}

}  // namespace

void bind_samples(py::module_& module) {
  bind_data_error(module);

  // noconvert: a converted copy would be freed while the view still pointed into it.
  py::class_<Samples>(module, "Samples", "A view of aligned arrays, which it keeps alive.")
      .def(py::init(&view), "values"_a.noconvert(), "weights"_a.noconvert() = py::none(),
           "labels"_a.noconvert() = py::none(), "start_labels"_a.noconvert() = py::none(),
           "start_responsibilities"_a.noconvert() = py::none(), "first_row"_a = 0,
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>(), py::keep_alive<1, 4>(),
           py::keep_alive<1, 5>(), py::keep_alive<1, 6>())
      .def_readonly("rows", &Samples::rows)
      .def_property_readonly("values", &values_of)
      .def_property_readonly("weights", [](const Samples& rows) { return copy_of(rows.weights); })
      .def_property_readonly("labels", [](const Samples& rows) { return copy_of(rows.labels); })
      .def("without_labels", &without_labels, py::keep_alive<0, 1>());

  Record<RowSelection>(module, "RowSelection")
      .field("capacity", &RowSelection::capacity)
      .field("values", &RowSelection::values)
      .field("weights", &RowSelection::weights)
      .field("labels", &RowSelection::labels)
      .field("priorities", &RowSelection::priorities);
}

}  // namespace mixscout::python
