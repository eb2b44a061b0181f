#include "bindings.hpp"
#include "mixscout/data.hpp"

namespace mixscout::python {
namespace {

class PythonSource : public DataSource {
 public:
  [[nodiscard]] Index columns() const override {
    PYBIND11_OVERRIDE_PURE(Index, DataSource, columns);
  }
  [[nodiscard]] Survey survey(const SurveyRequest& request) const override {
    PYBIND11_OVERRIDE_PURE(Survey, DataSource, survey, request);
  }
  [[nodiscard]] Statistics pass(const PassRequest& request) const override {
    PYBIND11_OVERRIDE_PURE_NAME(Statistics, DataSource, "run_pass", pass, request);
  }
};

}  // namespace

void bind_source(py::module_& module) {
  Record<SurveyRequest>(module, "SurveyRequest")
      .field("family", &SurveyRequest::family)
      .field("allow_missing", &SurveyRequest::allow_missing)
      .field("n_sampled", &SurveyRequest::n_sampled)
      .field("n_distinct", &SurveyRequest::n_distinct)
      .field("seed", &SurveyRequest::seed);

  Record<Survey>(module, "Survey")
      .field("rows", &Survey::rows)
      .field("weight", &Survey::weight)
      .field("minimum", &Survey::minimum)
      .field("maximum", &Survey::maximum)
      .field("has_missing", &Survey::has_missing)
      .field("class_weights", &Survey::class_weights)
      .field("sampled", &Survey::sampled)
      .field("labelled", &Survey::labelled)
      .field("distinct", &Survey::distinct)
      .addable();

  Record<Density>(module, "Density")
      .field("form", &Density::form)
      .field("family", &Density::family)
      .field("columns", &Density::columns)
      .field("offsets", &Density::offsets)
      .field("centres", &Density::centres)
      .field("factors", &Density::factors)
      .field("scales", &Density::scales)
      .field("origin", &Density::origin)
      .field("classes", &Density::classes)
      .field("background", &Density::background)
      .field("background_log_density", &Density::background_log_density)
      .field("log_widths", &Density::log_widths)
      .field("allows_float32", &Density::allows_float32);

  Record<PassRequest>(module, "PassRequest")
      .field("density", &PassRequest::density)
      .field("assignment", &PassRequest::assignment)
      .field("order", &PassRequest::order)
      .field("draw_key", &PassRequest::draw_key)
      .field("removed", &PassRequest::removed)
      .field("negligible", &PassRequest::negligible)
      .field("weight_scale", &PassRequest::weight_scale)
      .field("n_least_likely", &PassRequest::n_least_likely)
      .field("allow_missing", &PassRequest::allow_missing)
      .field("expect_missing", &PassRequest::expect_missing);

  Record<Moments>(module, "Moments")
      .field("mass", &Moments::mass)
      .field("labelled_mass", &Moments::labelled_mass)
      .field("mean", &Moments::mean)
      .field("scatter", &Moments::scatter);

  Record<Statistics>(module, "Statistics")
      .field("components", &Statistics::components)
      .field("background_mass", &Statistics::background_mass)
      .field("log_likelihood", &Statistics::log_likelihood)
      .field("uncertainty", &Statistics::uncertainty)
      .field("least_likely", &Statistics::least_likely)
      .addable();

  py::class_<DataSource, PythonSource>(module, "DataSource",
                                       "Subclasses define columns, survey and run_pass.")
      .def(py::init<>());

  module.def("run_survey", &run_survey, "samples"_a, "request"_a, "control"_a, WithoutGil());
  module.def("run_pass", &run_pass, "samples"_a, "request"_a, "control"_a, WithoutGil());
}

}  // namespace mixscout::python
