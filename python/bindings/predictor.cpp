#include "mixscout/predictor.hpp"

#include "bindings.hpp"

namespace mixscout::python {

void bind_predictor(py::module_& module) {
  Record<Grouping>(module, "Grouping")
      .field("groups", &Grouping::groups)
      .field("strays", &Grouping::strays);

  Record<Score>(module, "Score")
      .field("log_likelihood", &Score::log_likelihood)
      .field("uncertainty", &Score::uncertainty)
      .field("weight", &Score::weight);

  py::class_<Predictor>(module, "Predictor")
      .def(py::init<const Mixture&, const Grouping&>(), "mixture"_a, "grouping"_a)
      .def("assign", &assign_as_pair<Predictor>, "samples"_a, "control"_a, WithoutGil())
      .def("predict", &Predictor::predict, "samples"_a, "control"_a, WithoutGil())
      .def("predict_proba", &Predictor::predict_proba, "samples"_a, "control"_a, WithoutGil())
      .def("score_samples", &Predictor::score_samples, "samples"_a, "control"_a, WithoutGil())
      .def("score", &Predictor::score, "samples"_a, "control"_a, WithoutGil())
      .def("impute", &Predictor::impute, "samples"_a, "control"_a, WithoutGil());
}

}  // namespace mixscout::python
