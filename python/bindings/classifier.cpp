#include "mixscout/classifier.hpp"

#include "bindings.hpp"

namespace mixscout::python {

void bind_classifier(py::module_& module) {
  Record<ClassifierOptions>(module, "ClassifierOptions")
      .field("mixture", &ClassifierOptions::mixture)
      .field("n_new_classes", &ClassifierOptions::n_new_classes)
      .field("proportions", &ClassifierOptions::proportions);

  Record<ClassifierSummary>(module, "ClassifierSummary")
      .field("mixture", &ClassifierSummary::mixture)
      .field("n_known_classes", &ClassifierSummary::n_known_classes)
      .field("n_new_classes", &ClassifierSummary::n_new_classes)
      .field("grouping", &ClassifierSummary::grouping);

  module.def("fit_classifier", &fit_classifier, "data"_a, "options"_a, "control"_a, WithoutGil());
}

}  // namespace mixscout::python
