#include "mixscout/fit.hpp"

#include "bindings.hpp"

namespace mixscout::python {

void bind_fit(py::module_& module) {
  Record<Start>(module, "Start")
      .field("weights", &Start::weights)
      .field("means", &Start::means)
      .field("precisions", &Start::precisions)
      .field("mixture", &Start::mixture)
      .field("lower_bound", &Start::lower_bound);

  Record<Fixed>(module, "Fixed")
      .field("weights", &Fixed::weights)
      .field("means", &Fixed::means)
      .field("covariances", &Fixed::covariances);

  Record<MixtureOptions>(module, "MixtureOptions")
      .field("family", &MixtureOptions::family)
      .field("n_components", &MixtureOptions::n_components)
      .field("max_components", &MixtureOptions::max_components)
      .field("covariance_models", &MixtureOptions::covariance_models)
      .field("algorithm", &MixtureOptions::algorithm)
      .field("criterion", &MixtureOptions::criterion)
      .field("min_component_size", &MixtureOptions::min_component_size)
      .field("polish", &MixtureOptions::polish)
      .field("equal_weights", &MixtureOptions::equal_weights)
      .field("noise", &MixtureOptions::noise)
      .field("reg_covar", &MixtureOptions::reg_covar)
      .field("tol", &MixtureOptions::tol)
      .field("max_iter", &MixtureOptions::max_iter)
      .field("n_init", &MixtureOptions::n_init)
      .field("seeding", &MixtureOptions::seeding)
      .field("start", &MixtureOptions::start)
      .field("seed", &MixtureOptions::seed)
      .field("tails", &MixtureOptions::tails)
      .field("columns", &MixtureOptions::columns)
      .field("fixed", &MixtureOptions::fixed);

  Record<Trial>(module, "Trial")
      .field("n_components", &Trial::n_components)
      .field("model", &Trial::model)
      .field("n_parameters", &Trial::n_parameters)
      .field("log_likelihood", &Trial::log_likelihood)
      .field("criterion", &Trial::criterion)
      .field("delta", &Trial::delta)
      .field("n_rows", &Trial::n_rows);

  Record<MixtureSummary>(module, "MixtureSummary")
      .field("mixture", &MixtureSummary::mixture)
      .field("termination", &MixtureSummary::termination)
      .field("n_rows", &MixtureSummary::n_rows)
      .field("lower_bounds", &MixtureSummary::lower_bounds)
      .field("history", &MixtureSummary::history)
      .field("criterion", &MixtureSummary::criterion)
      .field("selection", &MixtureSummary::selection)
      .field("trials", &MixtureSummary::trials);

  module.def("fit_mixture", &fit_mixture, "data"_a, "options"_a, "control"_a, WithoutGil());
  module.def(
      "fit_and_assign",
      [](const Samples& samples, const MixtureOptions& options, const Control& control) {
        auto [summary, rows] = fit_and_assign(samples, options, control);
        return std::tuple(std::move(summary), std::move(rows.labels), std::move(rows.outliers));
      },
      "samples"_a, "options"_a, "control"_a, WithoutGil());
  module.def("all_covariance_models", &CovarianceModel::all);
  module.def("criterion_value", &criterion_value, "criterion"_a, "log_likelihood"_a,
             "uncertainty"_a, "n_parameters"_a, "n_rows"_a);
}

}  // namespace mixscout::python
