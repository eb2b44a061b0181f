#include "mixscout/classifier.hpp"

#include "bindings.hpp"

namespace mixscout::python {

void bind_classifier(py::module_& module) {
  Record<ClassifierOptions>(module, "ClassifierOptions")
      .field("mixture", &ClassifierOptions::mixture)
      .field("n_new_classes", &ClassifierOptions::n_new_classes)
      .field("proportions", &ClassifierOptions::proportions);

  Record<NewClass>(module, "NewClass")
      .field("n_rows", &NewClass::n_rows)
      .field("n_labels", &NewClass::n_labels)
      .field("expected_labels", &NewClass::expected_labels)
      .field("remoteness", &NewClass::remoteness)
      .field("valley", &NewClass::valley)
      .field("evidence", &NewClass::evidence);

  Record<Voter>(module, "Voter")
      .field("mixture", &Voter::mixture)
      .field("shares", &Voter::shares)
      .field("weight", &Voter::weight);

  Record<Projection>(module, "Projection")
      .field("whole", &Projection::whole)
      .field("axes", &Projection::axes);

  Record<Committee>(module, "Committee")
      .field("voters", &Committee::voters)
      .field("offsets", &Committee::offsets)
      .field("projection", &Committee::projection);

  Record<ClassTails>(module, "ClassTails")
      .field("components", &ClassTails::components)
      .field("scales", &ClassTails::scales)
      .field("degrees_of_freedom", &ClassTails::degrees_of_freedom);

  Record<HeldOutLosses>(module, "HeldOutLosses")
      .field("mixture", &HeldOutLosses::mixture)
      .field("committee", &HeldOutLosses::committee);

  Record<ClassifierSummary>(module, "ClassifierSummary")
      .field("mixture", &ClassifierSummary::mixture)
      .field("n_known_classes", &ClassifierSummary::n_known_classes)
      .field("n_new_classes", &ClassifierSummary::n_new_classes)
      .field("grouping", &ClassifierSummary::grouping)
      .field("new_classes", &ClassifierSummary::new_classes)
      .field("committee", &ClassifierSummary::committee)
      .field("losses", &ClassifierSummary::losses)
      .field("tails", &ClassifierSummary::tails);

  py::class_<Classifier>(module, "Classifier")
      .def(py::init<const ClassifierSummary&>(), "fit"_a)
      .def("assign", &assign_as_pair<Classifier>, "samples"_a, "control"_a, WithoutGil())
      .def("predict", &Classifier::predict, "samples"_a, "control"_a, WithoutGil())
      .def("predict_proba", &Classifier::predict_proba, "samples"_a, "control"_a, WithoutGil())
      .def("tail_probability", &Classifier::tail_probability, "samples"_a, "control"_a,
           WithoutGil());

  module.def("fit_classifier", &fit_classifier, "data"_a, "options"_a, "control"_a, WithoutGil());
}

}  // namespace mixscout::python
