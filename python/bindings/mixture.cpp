#include "mixscout/mixture.hpp"

#include "bindings.hpp"

namespace mixscout::python {

void bind_mixture(py::module_& module) {
  Record<Column>(module, "Column")
      .field("family", &Column::family)
      .field("n_levels", &Column::n_levels);

  Record<Tails>(module, "Tails").field("fixed", &Tails::fixed).field("shared", &Tails::shared);

  Record<Noise>(module, "Noise")
      .field("weight", &Noise::weight)
      .field("lower", &Noise::lower)
      .field("upper", &Noise::upper);

  Record<OutlierRule>(module, "OutlierRule")
      .field("log_density", &OutlierRule::log_density)
      .field("log_widths", &OutlierRule::log_widths);

  Record<Known>(module, "Known")
      .field("weight", &Known::weight)
      .field("mean", &Known::mean)
      .field("covariance", &Known::covariance)
      .field("precision", &Known::precision);

  Record<Mixture>(module, "Mixture")
      .field("family", &Mixture::family)
      .field("model", &Mixture::model)
      .field("equal_weights", &Mixture::equal_weights)
      .field("weights", &Mixture::weights)
      .field("means", &Mixture::means)
      .field("covariances", &Mixture::covariances)
      .field("noise", &Mixture::noise)
      .field("outlier_rule", &Mixture::outlier_rule)
      .field("informative_columns", &Mixture::informative_columns)
      .field("slopes", &Mixture::slopes)
      .field("classes", &Mixture::classes)
      .field("tails", &Mixture::tails)
      .field("degrees_of_freedom", &Mixture::degrees_of_freedom)
      .field("columns", &Mixture::columns)
      .field("probabilities", &Mixture::probabilities)
      .field("dispersions", &Mixture::dispersions)
      .field("known", &Mixture::known)
      .def_property_readonly("n_components", &Mixture::n_components)
      .def_property_readonly("n_columns", &Mixture::n_columns)
      .def_property_readonly("n_parameters", &Mixture::n_parameters)
      .def_property_readonly("has_covariances",
                             [](const Mixture& mixture) { return !mixture.covariances.empty(); })
      .def_property_readonly("n_factors",
                             [](const Mixture& mixture) { return mixture.model.n_factors; })
      .def("covariance", &Mixture::covariance, "component"_a)
      .def("precision_cholesky", &Mixture::precision_cholesky, "component"_a)
      .def("validate", &Mixture::validate);

  module.def(
      "covariance_code", [](std::string_view name) { return CovarianceModel::parse(name); },
      "name"_a);
  module.def(
      "sample",
      [](const Mixture& mixture, Index n_rows, std::uint64_t seed, const Control& control) {
        Draws draws = sample(mixture, n_rows, seed, control);
        return std::pair(std::move(draws.values), std::move(draws.labels));
      },
      "mixture"_a, "n_rows"_a, "seed"_a, "control"_a, WithoutGil());
  module.def("marginal", &marginal, "mixture"_a, "columns"_a);
  module.def("condition", &condition, "mixture"_a, "columns"_a, "values"_a);
}

}  // namespace mixscout::python
