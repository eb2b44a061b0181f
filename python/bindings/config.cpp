#include "mixscout/config.hpp"

#include "bindings.hpp"
#include "mixscout/limits.hpp"

namespace mixscout::python {

void bind_config(py::module_& module) {
  module.def("version", &version);
  module.def("eigen_version", &eigen_version);
  module.def("instruction_set", &instruction_set);
  module.def("supported_instruction_sets", &supported_instruction_sets);
  module.def("default_threads", &default_threads);
  module.def("check_limits", &check_limits, "n_components"_a, "n_columns"_a);
  module.def("check_matrix_limit", &check_matrix_limit, "n_components"_a, "n_columns"_a, "model"_a);
  module.attr("MAX_NARROW_COLUMNS") = kMaxNarrowColumns;
  module.attr("MAX_LEVELS") = kMaxLevels;
  module.attr("MAX_THREADS") = kMaxThreads;
}

}  // namespace mixscout::python
