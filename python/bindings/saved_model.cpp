#include "mixscout/saved_model.hpp"

#include <sstream>

#include "bindings.hpp"

namespace mixscout::python {

void bind_saved_model(py::module_& module) {
  module.attr("FORMAT_VERSION") = kFormatVersion;

  Record<SavedModel>(module, "SavedModel")
      .field("fit", &SavedModel::fit)
      .field("column_names", &SavedModel::column_names)
      .field("class_names", &SavedModel::class_names)
      .field("python", &SavedModel::python)
      .def_property_readonly("n_columns", &SavedModel::n_columns);

  module.def(
      "save",
      [](const SavedModel& model) {
        std::ostringstream file;
        save(model, file);
        return py::bytes(std::move(file).str());
      },
      "model"_a);
  module.def(
      "load",
      [](const py::bytes& content) {
        std::istringstream file(content.cast<std::string>());
        const GilReleased released;
        return load(file);
      },
      "content"_a);
}

}  // namespace mixscout::python
