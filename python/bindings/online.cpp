#include "mixscout/online.hpp"

#include "bindings.hpp"

namespace mixscout::python {

void bind_online(py::module_& module) {
  Record<Stream>(module, "Stream")
      .field("options", &Stream::options)
      .field("summary", &Stream::summary)
      .field("n_chunks", &Stream::n_chunks)
      .field("n_rows", &Stream::n_rows)
      .field("statistics", &Stream::statistics)
      .field("effective_rows", &Stream::effective_rows)
      .field("floor", &Stream::floor)
      .field("survey", &Stream::survey)
      .field("reviewed_weight", &Stream::reviewed_weight)
      .field("reviewed_log_likelihood", &Stream::reviewed_log_likelihood)
      .field("surprise", &Stream::surprise)
      .def("validate", &Stream::validate);

  module.def("partial_fit", &partial_fit, "stream"_a, "chunk"_a, "control"_a, WithoutGil());
}

}  // namespace mixscout::python
