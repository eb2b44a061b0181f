#include "estimators/mixture/fitting.hpp"

#include <algorithm>

#include "base/covariance.hpp"
#include "em/iterate.hpp"
#include "estimators/mixture/selection.hpp"
#include "estimators/wide/wide.hpp"
#include "mixscout/limits.hpp"
#include "model/factors.hpp"
#include "search/given_start.hpp"
#include "search/search.hpp"

namespace mixscout {
namespace {

struct Outcome {
  Fit fit;
  bool converged = false;
};

/// Rows that a poor start sets aside would stay so, and therefore count in its first step.
void first_e_step(const Plan& plan, const RowSet& rows, Fit& fit, const EStep& step) {
  e_step(rows, plan.objective, fit, step);
  if (plan.route == Route::search || plan.objective.outlier_log_widths.size() == 0 ||
      fit.statistics.background_mass <= plan.search.final_run.most_set_aside * rows.weight())
    return;
  Objective inclusive = plan.objective;
  inclusive.outlier_log_widths.resize(0);
  e_step(rows, inclusive, fit, step);
}

/// Leaves the chain's best iterate. Returns whether the chain came to its proper end.
bool run_sem(const Plan& plan, const RowSet& rows, Fit& fit, std::uint64_t seed) {
  const SearchOptions::FinalRun& limits = plan.search.final_run;
  // The book's chain removes small classes, and has no other end than its length.
  const bool is_books = plan.objective.criterion == Criterion::none;
  const Index patience = plan.starts_flat() ? limits.flat_patience : limits.patience;
  Random random(seed);
  first_e_step(
      plan, rows, fit,
      {.assignment = Assignment::drawn, .draw_key = random.key(), .redraws_undersized = is_books});
  if (plan.options.max_iter > 0) record(rows, fit, Stage::sem);
  const Status status =
      iterate(rows, plan.objective, fit,
              {.max_steps = plan.options.max_iter,
               .assignment = Assignment::drawn,
               .least_k = is_books ? 1 : kNever,
               .spares_starved = !is_books,
               .stage = Stage::sem,
               .random = &random,
               .redraws_undersized = is_books,
               .patience = is_books || plan.options.tol == 0 ? kNever : patience});
  return is_books || status == Status::converged;
}

/// EM or CEM for max_iter E and M steps at most, the first E step being done. The score is that of
/// the last E step. Returns whether it converged.
bool run_em(const Plan& plan, const RowSet& rows, Fit& fit, Assignment assignment) {
  const MixtureOptions& options = plan.options;
  const Stage stage = assignment == Assignment::hard ? Stage::cem : Stage::em;
  record(rows, fit, stage);
  const Index plain_steps =
      plan.route == Route::follow ? plan.search.final_run.plain_steps_from_start : 0;
  // Under the book's rule it is SEM that removes classes, if it runs.
  const bool has_sized =
      plan.objective.criterion == Criterion::none && options.algorithm == Algorithm::sem;
  // Weak factors settle slowly, and those that nobody asked for need not settle to the last digit.
  const Index n_loadings =
      options.covariance_models.empty() ? fit.mixture.n_columns() * fit.mixture.model.n_factors : 0;
  const double tolerance = options.tol * static_cast<double>(std::max<Index>(n_loadings, 1));
  const Status status = iterate(rows, plan.objective, fit,
                                {.max_steps = options.max_iter - 1,
                                 .assignment = assignment,
                                 .tolerance = tolerance * rows.weight(),
                                 .accelerate_after = options.tol == 0 ? kNever : plain_steps,
                                 .least_k = has_sized ? kNever : plan.least_k,
                                 .stage = stage});
  m_step(plan.objective, fit.statistics, fit.mixture);
  // As in scikit-learn, a single step of a warm start is compared with the last fit's.
  const double bound = fit.history.back().objective;
  return status == Status::converged ||
         (options.max_iter == 1 && options.start.lower_bound &&
          std::abs(bound - *options.start.lower_bound) < options.tol);
}

/// The chosen algorithm from the fit's mixture. A search has done SEM's work already, and has left
/// a soft E step.
Outcome final_run(const Plan& plan, const RowSet& rows, Fit start, std::uint64_t seed) {
  const MixtureOptions& options = plan.options;
  const bool was_searched = plan.route == Route::search;
  Outcome outcome{std::move(start)};
  if (options.algorithm == Algorithm::sem &&
      !((was_searched || options.start.lower_bound) && options.polish)) {
    outcome.converged = run_sem(plan, rows, outcome.fit, seed);
    if (!options.polish) return outcome;
  }
  const Assignment assignment =
      options.algorithm == Algorithm::cem ? Assignment::hard : Assignment::soft;
  if (!was_searched || assignment == Assignment::hard)
    first_e_step(plan, rows, outcome.fit, {.assignment = assignment});
  if (options.max_iter > 0) outcome.converged = run_em(plan, rows, outcome.fit, assignment);
  return outcome;
}

/// For each column, the greatest share that its floor has of a component's variance given the
/// other columns.
Vector floor_shares(const Prior& prior, const Mixture& mixture) {
  const std::vector<Index> columns = joint_columns(mixture, mixture.n_columns());
  Vector precisions = Vector::Zero(mixture.n_columns());
  for (const Matrix& covariance : mixture.covariances) {
    const Matrix precision = Covariance(covariance).inverse();
    precisions(columns) = take(precisions.cwiseMax(Covariance(precision).variances()), columns);
  }
  return precisions.cwiseProduct(prior.floor);
}

/// A rounding floor keeps components off tied values, but it also widens them. So EM goes on
/// without it in the columns where no component comes near it, unless one then does.
void lift_needless_floors(const Plan& plan, const RowSet& rows, Fit& converged) {
  constexpr double kNear = 0.25, kNegligible = 0.01, kRemainder = 1e-4;
  const Prior& prior = plan.objective.prior;
  const MixtureOptions& options = plan.options;
  const Mixture& mixture = converged.mixture;
  const bool has_run_em =
      options.algorithm == Algorithm::em || (options.algorithm == Algorithm::sem && options.polish);
  if (!has_run_em || options.max_iter < 2 || !prior.automatic || prior.shrinkage ||
      mixture.model.has_factors() ||
      (prior.floor.array() < 1e-12 * plan.profile().scale.array().square()).all())
    return;
  const Vector shares = floor_shares(prior, mixture);
  const Mask is_lifted = shares.array() > kNegligible && shares.array() < kNear;
  if (!is_lifted.any()) return;
  Plan lifted = plan;
  lifted.objective.prior.floor = is_lifted.select(kRemainder * prior.floor, prior.floor);
  Fit fit = converged;
  m_step(lifted.objective, fit.statistics, fit.mixture);
  e_step(rows, lifted.objective, fit);
  if (run_em(lifted, rows, fit, Assignment::soft) && fit.k() == converged.k() &&
      is_lifted.select(floor_shares(prior, fit.mixture), 0).maxCoeff() < 2 * kNear)
    converged = std::move(fit);
}

Outcome follow_starts(const Plan& plan, const RowSet& rows, TrialLog& log) {
  const MixtureOptions& options = plan.options;
  const bool is_random = options.algorithm == Algorithm::sem ||
                         (options.seeding != Seeding::given && options.start.means.size() == 0 &&
                          !options.start.mixture);
  Outcome best;
  for (Index attempt = 0; attempt < (is_random ? options.n_init : 1); ++attempt) {
    const std::uint64_t seed = attempt == 0 ? options.seed : derive(~options.seed, attempt + 1);
    for (const CovarianceModel model : plan.models) {
      if (best.fit.k() > 0 && rows.runtime().stopped()) return best;
      Random random(derive(~seed, 1));
      Fit start;
      start.mixture = starting_mixture(plan, rows, model, random);
      Outcome outcome = final_run(plan, rows, std::move(start), seed);
      log.add(plan, rows, outcome.fit);
      if (best.fit.k() == 0 || outcome.fit.beats(best.fit)) best = std::move(outcome);
    }
  }
  return best;
}

/// Throws std::invalid_argument if the limit on matrices may have decided the number of components.
void check_room_to_grow(const Plan& plan, const Fit& fit) {
  const Index k = fit.k();
  if (plan.is_k_given || !has_covariances(fit.mixture) ||
      k >= std::min(plan.options.max_components.value_or(kMaxComponents), kMaxComponents))
    return;
  check_matrix_limit(k + 1, plan.profile().map.n_columns(), fit.mixture.model);
}

/// A component below the automatic least size is the user's choice of k, and no fault of the fit.
Termination termination_of(const Plan& plan, const Outcome& outcome) {
  const bool is_size_stated = plan.objective.least_size.rule == LeastSize::Rule::stated &&
                              plan.objective.criterion != Criterion::none;
  if (has_collapsed(plan.objective, outcome.fit.mixture) ||
      (is_size_stated && !outcome.fit.is_admissible))
    return Termination::degenerate;
  return outcome.converged ? Termination::converged : Termination::max_iter;
}

/// Known components and labelled classes in their order, then the rest by their means, column by
/// column.
Mixture in_canonical_order(const Mixture& mixture) {
  std::vector<Index> order = first_indices(mixture.n_components());
  const auto class_of = [&](Index j) {
    return static_cast<std::uint64_t>(mixture.classes.size() > 0 ? mixture.classes[j] : kNoLabel);
  };
  std::ranges::stable_sort(
      order.begin() + std::ssize(mixture.known), order.end(), [&](Index a, Index b) {
        if (class_of(a) != class_of(b)) return class_of(a) < class_of(b);
        return std::ranges::lexicographical_compare(mixture.means.row(a), mixture.means.row(b));
      });
  return with_components(mixture, order);
}

MixtureSummary fit_published(const Data& data, const MixtureOptions& options,
                             const Control& control, Assignments* assignments) {
  Runtime runtime(control);
  const Plan plan = make_plan(data, options, runtime);
  MixtureSummary summary = run_plan(plan, data, runtime, assignments);
  summary.mixture = published(plan, std::move(summary.mixture));
  return summary;
}

}  // namespace

MixtureSummary run_plan(const Plan& plan, const Data& data, Runtime& runtime,
                        Assignments* assignments) {
  const Prepared& prepared = *plan.prepared;
  const Table& table = prepared.largest_table();
  const RowSet all(data, prepared, runtime);
  const RowSet merged(table, prepared, runtime);
  const bool searches = plan.route == Route::search;
  // A start refers to the rows as they were given. A search is content with a table of them all,
  // and so is its final run, unless weights were trimmed there.
  const bool is_trimmed = merged.weight() < (1 - 1e-9) * all.weight();
  const RowSet& compared = searches && table.is_complete ? merged : all;
  const RowSet& rows = is_trimmed ? all : compared;
  TrialLog log;
  Outcome outcome;
  if (searches) {
    Fit fit = plan.is_wide ? search_wide(plan, data, compared, log) : search(plan, compared, log);
    if (!plan.is_wide) check_room_to_grow(plan, fit);
    if (table.is_complete && is_trimmed) e_step(all, plan.objective, fit);
    outcome = final_run(plan, rows, std::move(fit), plan.options.seed);
  } else {
    outcome = follow_starts(plan, rows, log);
  }

  MixtureSummary summary;
  summary.criterion = plan.objective.criterion;
  summary.trials = log.trials(rows, outcome.fit);
  if (outcome.converged) lift_needless_floors(plan, rows, outcome.fit);
  const Termination termination = termination_of(plan, outcome);
  const bool start_fixes_order =
      plan.options.start.n_components() > 0 || plan.options.seeding == Seeding::given;
  summary.mixture =
      start_fixes_order ? std::move(outcome.fit.mixture) : in_canonical_order(outcome.fit.mixture);
  summary.mixture = without_spare_factors(std::move(summary.mixture));
  const auto finish = [&](Fit& other) {
    if (outcome.converged) lift_needless_floors(plan, compared, other);
  };
  summary.selection = selection_of(plan, data, compared, log, summary.mixture, finish, assignments);
  summary.termination = runtime.termination(termination);

  summary.n_rows = prepared.survey.weight;
  summary.history = std::move(outcome.fit.history);
  for (const Iteration& iteration : summary.history) {
    if (iteration.stage != Stage::search) summary.lower_bounds.push_back(iteration.objective);
  }
  return summary;
}

Mixture published(const Plan& plan, Mixture mixture) {
  return plan.profile().map.restore(with_outlier_rule(plan.objective, std::move(mixture)));
}

MixtureSummary fit_mixture(const Data& data, const MixtureOptions& options,
                           const Control& control) {
  return fit_published(data, options, control, nullptr);
}

std::pair<MixtureSummary, Assignments> fit_and_assign(const Samples& samples,
                                                      const MixtureOptions& options,
                                                      const Control& control) {
  Samples unlabelled = samples;
  unlabelled.labels = {};
  Assignments rows;
  MixtureSummary summary = fit_published(unlabelled, options, control, &rows);
  if (rows.labels.size() == 0) rows = Predictor(summary.mixture).assign(unlabelled, control);
  return {std::move(summary), std::move(rows)};
}

}  // namespace mixscout
