#include "bindings.hpp"
#include "mixscout/data.hpp"

namespace mixscout::python {
namespace {

class PythonSource : public DataSource {
 public:
  [[nodiscard]] Index columns() const override { return answer<Index>("columns"); }
  [[nodiscard]] Survey survey(const SurveyRequest& request) const override {
    return answer<Survey>("survey", request);
  }
  [[nodiscard]] Statistics pass(const PassRequest& request) const override {
    return answer<Statistics>("run_pass", request);
  }

 private:
  template <class Result>
  Result answer(const char* method, const auto&... request) const {
    const GilHeld gil;
    const py::object self = py::cast(static_cast<const DataSource*>(this));
    return py::cast<Result>(call_python(self.attr(method), request...));
  }
};

}  // namespace

void bind_source(py::module_& module) {
  Record<Domain>(module, "Domain")
      .field("values", &Domain::values)
      .field("n_levels", &Domain::n_levels);

  Record<SurveyRequest>(module, "SurveyRequest")
      .field("domains", &SurveyRequest::domains)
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

  py::class_<PassRequest>(module, "PassRequest")
      .def(py::init([](const py::bytes& bytes) { return PassRequest::from_bytes(bytes); }),
           "data"_a)
      .def("__reduce__", [](const PassRequest& request) -> py::tuple {
        return py::make_tuple(py::type::of<PassRequest>(),
                              py::make_tuple(py::bytes(request.to_bytes())));
      });

  Record<Moments>(module, "Moments")
      .field("mass", &Moments::mass)
      .field("labelled_mass", &Moments::labelled_mass)
      .field("mean", &Moments::mean)
      .field("scatter", &Moments::scatter)
      .field("mean_weight", &Moments::mean_weight)
      .field("averages", &Moments::averages)
      .field("probes", &Moments::probes)
      .field("products", &Moments::products);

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
