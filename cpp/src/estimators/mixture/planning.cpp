#include "estimators/mixture/planning.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/counter_random.hpp"
#include "base/covariance.hpp"
#include "base/require.hpp"
#include "estimators/mixture/fixing.hpp"
#include "mixscout/limits.hpp"
#include "model/known.hpp"

namespace mixscout {
namespace {

/// The working sample has at least so many rows, and so many for each component and column.
constexpr Index kWorkingRows = 2048, kRowsPerComponent = 40, kRowsPerColumn = 60;
/// Data of up to so many rows is searched whole.
constexpr Index kWholeRows = 4 * kWorkingRows;
/// With the means given, the sample has only about so many cells if the columns are many.
constexpr Index kCellsForGivenMeans = 65536;
/// A search of wide data reads the rows in place, and its sample only describes the columns.
constexpr Index kWideRows = 384;
/// A row with m gaps costs a full covariance m^3. Beyond this on average, the data counts as wide.
constexpr double kMostGapCost = 2000;
/// An open rank stands for each number of factors up to this, and then for every other one.
constexpr Index kEveryRankUpTo = 12, kMostListedRank = 32;
/// Enough for a fit that takes nothing from the profile.
constexpr Index kTokenRows = 16;
/// Plain maximum likelihood with k given has the most optima, and the cheapest rounds.
constexpr Index kPlainPatience = 8;
/// With categorical columns, there are so many times more rounds and steps, and smaller falls
/// count.
constexpr int kFinerForLevels = 5;

Route route_of(const MixtureOptions& options) {
  const bool names_start = options.start.n_components() > 0 ||
                           (options.n_components && options.seeding != Seeding::automatic);
  return names_start || options.criterion == Criterion::none ? Route::follow : Route::search;
}

bool states_full_covariances(const MixtureOptions& options) {
  const std::vector<Matrix>& precisions = options.start.precisions;
  return (!precisions.empty() && !Covariance(precisions[0]).is_diagonal()) ||
         std::ranges::any_of(options.covariance_models, [](CovarianceModel model) {
           return !model.is_diagonal() && !model.has_factors();
         });
}

bool searches_subspace(const Plan& plan) { return plan.is_wide && plan.route == Route::search; }

bool has_many_gaps(const Prepared& prepared) {
  return prepared.profile.has_missing &&
         prepared.table.values.array().isNaN().rowwise().count().cast<double>().cube().mean() >
             kMostGapCost;
}

Preparation preparation_for(const Data& data, const Plan& plan, const Purpose& purpose) {
  const MixtureOptions& options = plan.options;
  const Index d = data.columns();
  const Index k = options.n_components.value_or(0);
  const bool searches = plan.route == Route::search;
  const bool has_ridge = has_covariances(plan.family) && options.reg_covar.value_or(0) > 0;
  const Start& start = options.start;
  const bool is_start_whole =
      start.mixture ||
      (start.means.size() > 0 && start.weights.size() > 0 && !start.precisions.empty());
  const bool correlates = d <= kMostCorrelatedColumns || states_full_covariances(options);
  Preparation preparation;
  preparation.table_rows =
      has_ridge && is_start_whole
          ? kTokenRows
          : std::max({kWorkingRows, kRowsPerComponent * k,
                      static_cast<Index>(std::bit_floor<std::size_t>(
                          kRowsPerColumn * (correlates ? d : kMaxNarrowColumns)))});
  if (!searches && start.means.size() > 0) {
    // Combinations show only in more than 2 d rows.
    const Index enough = std::max(
        {kCellsForGivenMeans / d, kWideRows, kRowsPerComponent * k, correlates ? 3 * d : 0});
    preparation.table_rows = std::min(preparation.table_rows, enough);
  }
  const Index n_rows =
      data.source != nullptr ? std::numeric_limits<Index>::max() : data.samples.rows;
  preparation.survey = survey_request(plan.family);
  preparation.survey.n_sampled = std::max({2 * preparation.table_rows, purpose.sample_rows,
                                           searches ? larger_sample_size(n_rows, d) : 0});
  preparation.survey.n_distinct = std::max(k, purpose.least_groups);
  preparation.survey.seed = derive(~options.seed, 0);
  if (!is_elliptical(plan.family) || !options.columns.empty()) {
    // Columns are taken to be independent, so a search would spend components on a copy.
    // Columns of different families cannot stand for each other.
    preparation.redundancy = searches && options.columns.empty() && !options.fixed.holds_columns()
                                 ? Redundancy::multiples
                                 : Redundancy::none;
  } else if (has_ridge) {
    // A redundant column is then part of the model, as in scikit-learn.
    preparation.redundancy = Redundancy::none;
  } else if (!correlates) {
    preparation.redundancy = Redundancy::copies;
  }
  if (searches) preparation.whole_rows = kWholeRows;
  if (searches_subspace(plan)) {
    // Combinations show only in more than 2 d rows.
    preparation.table_rows = std::max(kWideRows, correlates ? 3 * d : 0);
    preparation.whole_rows = 0;
    preparation.keeps_sample = purpose.samples_wide_data;
    preparation.survey.n_sampled =
        std::max(2 * preparation.table_rows, purpose.samples_wide_data ? purpose.sample_rows : 0);
  }
  preparation.with_labels = purpose.proportions.has_value();
  // The book takes weights as they are.
  preparation.weighs_evidence =
      options.criterion != Criterion::none && preparation.table_rows > kTokenRows;
  preparation.stands_for = purpose.stands_for;
  return preparation;
}

/// Each open rank becomes a list of them, as far as factors have fewer parameters than
/// correlations.
std::vector<CovarianceModel> with_ranks_listed(const std::vector<CovarianceModel>& models,
                                               Index d) {
  std::vector<CovarianceModel> listed;
  for (CovarianceModel model : models) {
    if (model.n_factors != CovarianceModel::kAnyRank) {
      listed.push_back(model);
      continue;
    }
    for (Index rank = 1;
         rank == 1 || (rank <= kMostListedRank && (d - rank) * (d - rank) >= d + rank);
         rank += rank < kEveryRankUpTo ? 1 : 2) {
      model.n_factors = rank;
      listed.push_back(model);
    }
  }
  return listed;
}

std::vector<CovarianceModel> models_for(const Plan& plan) {
  const MixtureOptions& options = plan.options;
  if (!has_covariances(plan.family)) return {CovarianceModel::parse("VVI")};
  const Index d = plan.profile().d();
  const bool chooses_rank = searches_subspace(plan) && d > kMaxNarrowColumns;
  if (!options.covariance_models.empty())
    return chooses_rank ? options.covariance_models
                        : with_ranks_listed(options.covariance_models, d);
  if (!options.start.precisions.empty()) {
    return {CovarianceModel::parse(Covariance(options.start.precisions[0]).is_diagonal() ? "VVI"
                                                                                         : "VVV")};
  }
  std::vector<CovarianceModel> models = CovarianceModel::unit_free();
  const bool is_too_wide = plan.profile().map.n_columns() > kMostCorrelatedColumns;
  // One column leaves only the volume to choose, and correlations need more rows than columns.
  std::erase_if(models, [&](CovarianceModel model) {
    return (d == 1 && model.code() != "EEI" && model.code() != "VVI") ||
           (!model.is_diagonal() && (is_too_wide || plan.prepared->table.rows() <= d + 2));
  });
  for (const char* code : {"EEE+", "VEV+", "VVV+"}) {
    if (chooses_rank) models.push_back(CovarianceModel::parse(code));
  }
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

bool takes_proportions_from_unlabelled(Proportions proportions, const Survey& survey) {
  const double labelled = survey.class_weights.sum();
  if (proportions == Proportions::automatic) return labelled < 0.5 * survey.weight;
  require(proportions != Proportions::unlabelled || labelled < survey.weight * (1 - 1e-12),
          "proportions='unlabelled' needs unlabelled rows");
  return proportions == Proportions::unlabelled;
}

void bound_components(Plan& plan, Index least_groups) {
  const MixtureOptions& options = plan.options;
  const Index d = plan.profile().map.n_columns();
  const Index k = options.n_components.value_or(0);
  plan.is_k_given = k > 0;
  plan.least_k = std::max<Index>({k, plan.n_classes, fewest_components(plan.family)});
  check_limits(plan.least_k, d);
  Index most_held = kMaxComponents;
  // A search in a subspace holds no matrices until it has its components, and checks them then.
  for (const CovarianceModel model : plan.models) {
    if (!has_covariances(plan.family) || searches_subspace(plan)) break;
    check_matrix_limit(plan.least_k, d, model);
    most_held = std::min(most_held, most_components(d, model));
  }
  const Index n_groups = plan.n_classes + least_groups;
  const Index allowed = k > 0 ? k : options.max_components.value_or(n_groups);
  require(allowed >= n_groups, k > 0 ? "n_components" : "max_components", " (", allowed,
          ") is too few for ", n_groups, " clusters or classes");
  const double least_rows = options.min_component_size.value_or(0);
  require(options.criterion == Criterion::none ||
              static_cast<double>(k) * least_rows <= plan.prepared->stands_for,
          "the rows cannot fill ", k, " components of min_component_size ", least_rows);
  const Index affordable =
      std::min({options.max_components.value_or(kMaxComponents), most_held,
                plan.is_wide && !plan.prepared->table.is_complete ? plan.prepared->survey.rows
                                                                  : plan.prepared->table.rows()});
  plan.most_k = k > 0 ? k : std::max(plan.least_k, affordable);
}

Prior prior_for(const Plan& plan) {
  const Profile& profile = plan.profile();
  const std::optional<double>& ridge = plan.options.reg_covar;
  // The second term is far below any digit that matters; it keeps a collapse finite.
  const Vector variances =
      ridge ? Vector(*ridge + (1e-28 * profile.scale.array().square())) : profile.rounding;
  return {.floor = column_floors(plan.family, variances, profile.resolution), .automatic = !ridge};
}

LeastSize least_size_for(const Plan& plan) {
  using enum LeastSize::Rule;
  const MixtureOptions& options = plan.options;
  if (options.min_component_size) return {stated, *options.min_component_size};
  if (options.criterion == Criterion::none) return {book};
  if (!plan.is_k_given) return {over_chance, 0, plan.least_k};
  // Plain maximum likelihood with k given takes any component that can be estimated.
  return {options.reg_covar ? estimable : few_rows, 0, plan.least_k};
}

Objective objective_for(const Plan& plan, const Purpose& purpose) {
  const MixtureOptions& options = plan.options;
  const Profile& profile = plan.profile();
  Objective objective{
      .criterion = options.criterion, .prior = prior_for(plan), .least_size = least_size_for(plan)};
  // The book sets no row aside.
  if (!options.reg_covar && !options.noise && options.criterion != Criterion::none) {
    objective.outlier_log_widths =
        outlier_widths(plan.family, {profile.centre, profile.scale, objective.prior.floor})
            .array()
            .log();
  }
  if (options.reg_covar == 0) objective.collapse_scales = profile.scale.cwiseAbs2();
  objective.proportions_from_unlabelled =
      purpose.proportions &&
      takes_proportions_from_unlabelled(*purpose.proportions, plan.prepared->survey);
  // A search only ranks models, so it can skip more rows than a start that is followed exactly.
  if (plan.route == Route::search) objective.negligible = 1e-9;
  return objective;
}

SearchOptions search_for(const Plan& plan) {
  SearchOptions search;
  const bool is_plain = plan.options.reg_covar.has_value();
  if (is_plain && plan.is_k_given) search.rounds.patience = kPlainPatience;
  // Classes of a few levels overlap, so the likelihood has many optima and EM nears them slowly.
  if (std::ranges::any_of(plan.family.columns, [](Column column) { return column.n_levels > 0; })) {
    search.rounds.patience = kFinerForLevels * kPlainPatience;
    search.rounds.trusts_agreement = false;
    search.rounds.least_fall /= kFinerForLevels;
    search.moves.least_fall /= kFinerForLevels;
    search.moves.least_fall_per_row /= kFinerForLevels;
    search.moves.em_steps *= kFinerForLevels;
  }
  // A fit that depends on the units anyway may as well start from them too.
  search.rounds.starts_from_spheres =
      is_plain || std::ranges::any_of(plan.models, [](CovarianceModel model) {
        return model.shape == Constraint::identity;
      });
  return search;
}

/// The box of the data, widened where it is narrower than a column's scale.
Noise noise_around(const Profile& profile) {
  const Vector margin = (profile.scale - (profile.maximum - profile.minimum)).cwiseMax(0);
  return {0, profile.minimum - margin, profile.maximum + margin};
}

}  // namespace

Plan make_plan(const Data& data, const MixtureOptions& options, Runtime& runtime,
               const Purpose& purpose) {
  check_options(options, data.columns());
  check_limits(purpose.least_groups, data.columns());
  Plan plan;
  plan.options = with_start_resolved(options);
  plan.route = route_of(plan.options);
  plan.family = blank_mixture(options);
  // Mixed columns have no factors.
  const bool may_be_wide =
      is_elliptical(plan.family) && options.columns.empty() && options.fixed.empty();
  plan.is_wide = may_be_wide && data.columns() > kMaxNarrowColumns;
  const auto prepare_data = [&] {
    Prepared prepared = prepare(data, preparation_for(data, plan, purpose), runtime);
    if (prepared.table.is_complete) prepared.survey.sampled = {};  // The table has the same rows.
    plan.prepared = std::make_shared<Prepared>(std::move(prepared));
  };
  prepare_data();
  if (plan.is_wide && plan.profile().d() <= kMaxNarrowColumns) {
    plan.is_wide = false;
    if (plan.route == Route::search) prepare_data();
  }
  plan.is_wide |= may_be_wide && has_many_gaps(*plan.prepared);
  plan.family = restricted(plan.family, plan.profile().map.kept);
  add_known(options, plan);
  if (options.noise) plan.family.noise = noise_around(plan.profile());
  plan.models = models_for(plan);
  if (purpose.proportions) plan.n_classes = count_classes(plan.prepared->survey);
  bound_components(plan, purpose.least_groups);
  plan.objective = objective_for(plan, purpose);
  plan.search = search_for(plan);
  return plan;
}

}  // namespace mixscout
