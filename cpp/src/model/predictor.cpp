#include "mixscout/predictor.hpp"

#include <algorithm>

#include "base/large_array.hpp"
#include "base/require.hpp"
#include "engine/compiled_pass.hpp"
#include "engine/value_checks.hpp"
#include "model/family.hpp"
#include "model/mixture_density.hpp"

namespace mixscout {
namespace {

PassSpec request_for(const Mixture& mixture, std::vector<Index> columns = {}) {
  PassSpec request;
  request.density = density_of(mixture);
  request.density.columns = std::move(columns);
  request.density.allows_float32 =
      rules_of(mixture.family).allows_float32(mixture, request.density);
  request.order = MomentOrder::none;
  request.negligible = 1e-299;
  return request;
}

/// Classes are decided on the informative columns alone.
PassSpec deciding_request(const Mixture& mixture) {
  const std::vector<Index>& columns = mixture.informative_columns;
  if (columns.empty()) return request_for(mixture);
  Mixture part = restricted(mixture, columns);
  if (mixture.outlier_rule) {
    part.outlier_rule = {mixture.outlier_rule->log_density,
                         take(mixture.outlier_rule->log_widths, columns)};
  }
  return request_for(part, columns);
}

}  // namespace

struct Predictor::Compiled {
  /// Runs the pass that decides classes.
  void decide(const Samples& samples, kernels::Outputs outputs, const Control& control) const {
    Runtime runtime(control);
    check_shape(samples);
    Samples rows = samples;
    rows.weights = {};
    check_weights_and_labels(rows);
    if (!mixture.informative_columns.empty()) {
      check_all_values(rows, rules_of(mixture.family).domains(mixture), true, runtime);
    }
    if (grouping.groups.size() > 0) {
      outputs.groups = grouping.groups.data();
      outputs.n_groups = static_cast<int>(n_groups);
    }
    if (grouping.strays.any()) outputs.strays = grouping.strays.data();
    const bool needs_shares = outputs.groups != nullptr || outputs.probabilities != nullptr;
    deciding.get(mixture.n_columns(), [&] { return deciding_request(mixture); })
        .run(rows, runtime, outputs, needs_shares ? Assignment::soft : Assignment::nearest);
  }

  /// Runs a pass over all columns with the plain density.
  Statistics evaluate(const Samples& samples, const kernels::Outputs& outputs,
                      const Control& control) const {
    Runtime runtime(control);
    const bool imputes = outputs.imputed != nullptr;
    return (imputes ? imputing : scoring)
        .get(mixture.n_columns(),
             [&] {
               PassSpec request = request_for(imputes ? with_relations(mixture) : mixture);
               Density& density = request.density;
               density.classes = {};
               // Sums have no use for the smallest probabilities.
               request.negligible = 1e-17;
               // The noise says nothing about a missing value.
               if (imputes || !mixture.noise) density.background = Background::none;
               return request;
             })
        .run(samples, runtime, outputs);
  }

  Mixture mixture;
  Grouping grouping;
  Index n_groups = 0;
  LazyPass deciding, scoring, imputing;
};

Predictor::Predictor(const Mixture& mixture, const Grouping& grouping) {
  mixture.validate();
  const Index k = mixture.n_components();
  const Labels& groups = grouping.groups;
  require(
      groups.size() == 0 || (groups.size() == k && groups.minCoeff() >= 0 && groups.maxCoeff() < k),
      "the grouping needs a group from 0 to ", k - 1, " for each component");
  require(grouping.strays.size() == 0 || grouping.strays.size() == k,
          "the grouping needs a stray flag for each component");
  auto compiled = std::make_shared<Compiled>();
  compiled->mixture = mixture;
  compiled->grouping = grouping;
  compiled->n_groups = groups.size() == 0 ? k : groups.maxCoeff() + 1;
  compiled_ = std::move(compiled);
}

Labels Predictor::predict(const Samples& samples, const Control& control) const {
  auto labels = large_array<Labels>(samples.rows, 1);
  compiled_->decide(samples, {.labels = labels.data()}, control);
  return labels;
}

Assignments Predictor::assign(const Samples& samples, const Control& control) const {
  Assignments result{large_array<Labels>(samples.rows, 1), large_array<Mask>(samples.rows, 1)};
  compiled_->decide(samples, {.labels = result.labels.data(), .outliers = result.outliers.data()},
                    control);
  return result;
}

Matrix Predictor::predict_proba(const Samples& samples, const Control& control) const {
  auto probabilities =
      large_array<Matrix>(samples.rows, compiled_->n_groups + (compiled_->mixture.noise ? 1 : 0));
  compiled_->decide(samples, {.probabilities = probabilities.data()}, control);
  return probabilities;
}

Vector Predictor::score_samples(const Samples& samples, const Control& control) const {
  auto log_densities = large_array<Vector>(samples.rows, 1);
  compiled_->evaluate(samples, {.log_densities = log_densities.data()}, control);
  return log_densities;
}

Score Predictor::score(const Samples& samples, const Control& control) const {
  check_shape(samples);
  const double weight = check_weights_and_labels(samples);
  const Statistics statistics = compiled_->evaluate(samples, {}, control);
  return {statistics.log_likelihood, statistics.uncertainty, weight};
}

Matrix Predictor::impute(const Samples& samples, const Control& control) const {
  auto rows = large_array<Matrix>(samples.rows, samples.columns);
  compiled_->evaluate(samples, {.imputed = rows.data()}, control);
  return rows;
}

}  // namespace mixscout
