#include "mixscout/sequential.hpp"

#include "bindings.hpp"

namespace mixscout::python {

template <>
inline constexpr std::array kNames<Distribution>{"chi2", "f"};

void bind_sequential(py::module_& module) {
  Record<SequentialOptions>(module, "SequentialOptions")
      .field("distribution", &SequentialOptions::distribution)
      .field("upper", &SequentialOptions::upper)
      .field("lower", &SequentialOptions::lower)
      .field("upper_step", &SequentialOptions::upper_step)
      .field("lower_step", &SequentialOptions::lower_step)
      .field("max_new_classes", &SequentialOptions::max_new_classes)
      .field("consolidate", &SequentialOptions::consolidate)
      .field("seed", &SequentialOptions::seed);

  Record<SequentialPass>(module, "SequentialPass")
      .field("upper", &SequentialPass::upper)
      .field("lower", &SequentialPass::lower)
      .field("accepted", &SequentialPass::accepted)
      .field("founded", &SequentialPass::founded)
      .field("deferred", &SequentialPass::deferred);

  Record<NormalClasses>(module, "NormalClasses")
      .field("distribution", &NormalClasses::distribution)
      .field("means", &NormalClasses::means)
      .field("sizes", &NormalClasses::sizes)
      .field("covariance", &NormalClasses::covariance)
      .field("degrees_of_freedom", &NormalClasses::degrees_of_freedom)
      .field("informative_columns", &NormalClasses::informative_columns);

  Record<SequentialSummary>(module, "SequentialSummary")
      .field("mixture", &SequentialSummary::mixture)
      .field("grouping", &SequentialSummary::grouping)
      .field("n_known_classes", &SequentialSummary::n_known_classes)
      .field("n_new_classes", &SequentialSummary::n_new_classes)
      .field("new_classes", &SequentialSummary::new_classes)
      .field("termination", &SequentialSummary::termination)
      .field("classes", &SequentialSummary::classes)
      .field("history", &SequentialSummary::history)
      .field("decisions", &SequentialSummary::decisions)
      .field("inverse_scatter", &SequentialSummary::inverse_scatter);

  py::class_<TailProbability>(module, "TailProbability")
      .def(py::init<const NormalClasses&>(), "classes"_a)
      .def("__call__", &TailProbability::operator(), "samples"_a, "control"_a, WithoutGil());

  module.def("fit_sequential", &fit_sequential, "samples"_a, "options"_a, "control"_a,
             WithoutGil());
}

}  // namespace mixscout::python
