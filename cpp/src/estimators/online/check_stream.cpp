#include <algorithm>
#include <cmath>

#include "base/require.hpp"
#include "mixscout/online.hpp"
#include "model/components.hpp"
#include "model/factors.hpp"

namespace mixscout {
namespace {

bool is_amount(double value) { return std::isfinite(value) && value >= 0; }

bool is_count(Index count) { return count >= 0 && count < Index{1} << 62; }

bool suits(const Moments& moments, const Mixture& mixture, Covariance::Form form) {
  const Index d = mixture.n_columns();
  const bool has_shape = has_covariances(mixture) ? Covariance(moments.scatter).has_shape(form, d)
                                                  : moments.scatter.size() == 0;
  const Matrix& probes = moments.probes;
  const bool has_sketch =
      (probes.size() == 0 || (is_sketched(mixture.model, d) && probes.rows() == d)) &&
      moments.products.rows() == probes.rows() && moments.products.cols() == probes.cols() &&
      probes.allFinite() && moments.products.allFinite();
  return has_shape && has_sketch && is_amount(moments.mass) && moments.mean.size() == d &&
         moments.mean.allFinite() && moments.scatter.allFinite() &&
         is_amount(moments.mean_weight) && moments.averages.allFinite() &&
         moments.averages.size() ==
             implied_moments(mixture, 0, 1, MomentOrder::means).averages.size();
}

bool suits(const Survey& survey, Index n_columns) {
  const RowSelection& sampled = survey.sampled;
  const Index n = sampled.values.rows();
  return survey.minimum.size() == n_columns && survey.maximum.size() == n_columns &&
         survey.has_missing.size() == n_columns && sampled.values.cols() == n_columns && n > 0 &&
         n <= sampled.capacity && n <= survey.rows && is_count(survey.rows) &&
         is_amount(survey.weight) && survey.weight > 0 && sampled.weights.size() == n &&
         sampled.labels.size() == n && sampled.priorities.size() == n &&
         (sampled.priorities.array() >= 0).all() && survey.class_weights.size() == 0 &&
         survey.labelled.empty() && survey.distinct.values.rows() == 0;
}

}  // namespace

void Stream::validate() const {
  const Mixture& mixture = summary.mixture;
  require(is_count(n_chunks) && is_count(n_rows), "the stream's counts are out of range");
  if (n_chunks > 0 || mixture.n_components() > 0) {
    mixture.validate();
    require(mixture.family == options.family && mixture.tails == options.tails &&
                mixture.columns == options.columns,
            "the stream's options and model differ in family");
    require(is_amount(summary.n_rows) && summary.n_rows > 0,
            "a stream continues only from a model that was fitted to rows");
  }
  if (n_chunks == 0) {
    require(survey.minimum.size() == 0 && reviewed_weight == 0, "a new stream has seen no rows");
    return;
  }
  const Index d = mixture.n_columns();
  const std::vector<Moments>& components = statistics.components;
  require(std::ssize(components) == mixture.n_components(),
          "the stream needs statistics for each component");
  const bool are_diagonal =
      is_sketched(mixture.model, d) ||
      (mixture.model.is_diagonal() && Covariance(components[0].scatter).is_diagonal());
  const auto form = are_diagonal ? Covariance::Form::diagonal : Covariance::Form::full;
  require(std::ranges::all_of(
              components, [&](const Moments& moments) { return suits(moments, mixture, form); }) &&
              is_amount(statistics.background_mass) && is_amount(effective_rows),
          "the stream's statistics do not suit its model");
  require(floor.size() == d && floor.allFinite() && (floor.array() >= 0).all(),
          "the stream needs a floor for each column");
  require(suits(survey, d), "the stream's sample does not suit its model");
}

}  // namespace mixscout
