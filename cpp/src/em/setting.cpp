#include "em/setting.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/require.hpp"
#include "base/spread.hpp"
#include "mixscout/limits.hpp"

namespace mixscout {
namespace {

/// The rows on which the search starts, if there are too many to take whole.
constexpr Index kTableRows = 2048;

std::vector<CovarianceModel> models_for(const MixtureOptions& options, const Prepared& prepared) {
  if (options.family != Family::gaussian) return {CovarianceModel::parse("VVI")};
  if (!options.covariance_models.empty()) return options.covariance_models;
  if (!options.start.precisions.empty()) {
    return {CovarianceModel::parse(is_diagonal(options.start.precisions[0]) ? "VVI" : "VVV")};
  }
  std::vector<CovarianceModel> models = CovarianceModel::unit_free();
  const Index d = prepared.profile.d();
  // One column leaves only the volume to choose, and correlations need more rows than columns.
  std::erase_if(models, [&](CovarianceModel model) {
    return (d == 1 && model.code() != "EEI" && model.code() != "VVI") ||
           (!model.is_diagonal() && prepared.table.rows() <= d + 2);
  });
  return models;
}

Index count_classes(const Survey& survey) {
  const Vector& weights = survey.class_weights;
  require(weights.size() > 0 && weights.sum() > 0,
          "y has no labelled row: label at least one, or cluster the rows with MixtureClustering");
  for (Index c = 0; c < weights.size(); ++c) {
    require(weights[c] > 0, "class ", c, " has no labelled row of positive weight");
  }
  return weights.size();
}

}  // namespace

Regulariser regulariser_for(const MixtureOptions& options, const Profile& profile) {
  switch (options.family) {
    case Family::poisson:
      return {.floor = Vector::Constant(profile.d(), 1e-10)};
    case Family::exponential:
      // A mean below the least positive time can only come from times rounded to 0.
      return {.floor = (profile.least_positive.array() > 0)
                           .select(0.25 * profile.least_positive.cwiseMax(1e-120), 1e-12)};
    case Family::gaussian:
      break;
  }
  if (!options.reg_covar) return {.floor = profile.rounding, .automatic = true};
  // The second term is far below any digit that matters; it keeps a collapse finite.
  return {.floor = *options.reg_covar + (1e-28 * profile.scale.array().square())};
}

Setting::Setting(const Data& data, MixtureOptions given, Runtime& runtime, const Purpose& purpose)
    : options(std::move(given)) {
  const Index d = data.columns();
  check_options(options, d);
  check_limits(purpose.least_groups, d);
  const std::optional<Proportions>& proportions = purpose.proportions;
  if (options.start.n_components() > 0) options.n_components = options.start.n_components();
  const Index k = options.n_components.value_or(0);
  const bool is_gaussian = options.family == Family::gaussian;

  Preparation preparation;
  const bool has_all_parameters =
      options.start.means.size() > 0 && (!is_gaussian || !options.start.precisions.empty());
  const bool needs_no_profile = !is_gaussian || options.reg_covar.value_or(0) > 0;
  preparation.table_rows =
      has_all_parameters && needs_no_profile && options.family != Family::exponential
          ? 16
          : std::max({kTableRows, 40 * k, static_cast<Index>(std::bit_floor<std::size_t>(60 * d))});
  preparation.survey = {
      .family = options.family,
      .n_sampled = std::max(
          2 * preparation.table_rows,
          follows_start()
              ? 0
              : larger_sample_size(
                    data.source != nullptr ? std::numeric_limits<Index>::max() : data.samples.rows,
                    d)),
      .n_distinct = std::max(k, purpose.least_groups),
      .seed = derive(~options.seed, 0)};
  // With a number for reg_covar a redundant column is part of the model, as in scikit-learn.
  if (needs_no_profile) preparation.redundancy = Redundancy::none;
  // Columns are taken to be independent, so a search would spend components on a copy.
  if (!is_gaussian && !follows_start()) preparation.redundancy = Redundancy::multiples;
  if (!follows_start()) preparation.whole_rows = 4 * kTableRows;
  preparation.with_labels = proportions.has_value();
  prepared = prepare(data, preparation, runtime);
  const Survey& survey = prepared.survey;

  models = models_for(options, prepared);
  regulariser = regulariser_for(options, profile());
  sets_aside = !options.reg_covar && !options.noise && !follows_start();
  if (proportions) {
    n_classes = count_classes(survey);
    const double labelled = survey.class_weights.sum();
    proportions_from_unlabelled = *proportions == Proportions::automatic
                                      ? labelled < 0.5 * survey.weight
                                      : *proportions == Proportions::unlabelled;
    require(!proportions_from_unlabelled || labelled < survey.weight * (1 - 1e-12),
            "proportions='unlabelled' needs unlabelled rows");
  }
  least_k = std::max<Index>({k, n_classes, 1});
  check_limits(least_k, d);
  const Index n_groups = n_classes + purpose.least_groups;
  const Index allowed = k > 0 ? k : options.max_components.value_or(n_groups);
  require(allowed >= n_groups, k > 0 ? "n_components" : "max_components", " (", allowed,
          ") is too few for ", n_groups, " clusters or classes");
  require(k == 0 || options.criterion == Criterion::none ||
              static_cast<double>(k) * options.min_component_size.value_or(0) <=
                  survey.weight * weight_scale_of(survey),
          "the rows cannot fill ", k, " components of min_component_size ",
          options.min_component_size.value_or(0));
  most_k = k > 0
               ? k
               : std::max(least_k,
                          std::min({options.max_components.value_or(kMaxComponents), kMaxComponents,
                                    kMaxCovarianceCells / (d * d), prepared.table.rows()}));
}

bool Setting::follows_start() const {
  return options.criterion == Criterion::none || options.start.n_components() > 0 ||
         (options.n_components && options.seeding != Seeding::automatic);
}

double Setting::collapse_size(CovarianceModel model) const {
  if (options.family != Family::gaussian || model.is_shared()) return 1;
  const bool has_own_matrix = !model.is_diagonal() && !model.is_proportional();
  return has_own_matrix && !regulariser.automatic ? static_cast<double>(profile().d()) + 1 : 2;
}

double Setting::min_size(CovarianceModel model, double n_rows) const {
  if (options.min_component_size) {
    // The option counts rows of the whole data.
    const Survey& survey = prepared.survey;
    return std::max(1.0, *options.min_component_size *
                             std::min(1.0, n_rows / (survey.weight * weight_scale_of(survey))));
  }
  if (options.criterion == Criterion::none) {
    return (static_cast<double>(profile().d()) + 1) * std::pow(n_rows, 0.25);
  }
  // Plain maximum likelihood with k given takes any component that can be estimated.
  if (options.reg_covar && options.n_components) return collapse_size(model);
  // The more rows there are, the larger the clump that chance can make.
  const double clump = options.n_components ? 5 : std::clamp(n_rows / 50, 5.0, 8.0);
  const double few =
      std::min(clump, n_rows / (4 * static_cast<double>(std::max<Index>(least_k, 2))));
  return std::max(collapse_size(model), few);
}

Mixture Setting::blank(CovarianceModel model) const {
  Mixture mixture;
  mixture.family = options.family;
  mixture.model = model;
  mixture.equal_weights = options.equal_weights;
  if (options.noise) {
    const Profile& columns = profile();
    const Vector margin = (columns.scale - (columns.maximum - columns.minimum)).cwiseMax(0);
    mixture.noise = Noise{0, columns.minimum - margin, columns.maximum + margin};
  }
  return mixture;
}

}  // namespace mixscout
