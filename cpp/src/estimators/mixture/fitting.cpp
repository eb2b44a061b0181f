#include "estimators/mixture/fitting.hpp"

#include <algorithm>

#include "em/iterate.hpp"
#include "model/mixture_density.hpp"
#include "search/follow.hpp"
#include "search/search.hpp"

namespace mixscout {
namespace {

/// The chain is taken to have reached its stationary state after so many steps with no new best.
constexpr Index kPatience = 10;
/// A start is followed by plain steps for so long that a leap is unlikely to change its optimum.
constexpr Index kPlainStepsFromStart = 25;

struct Run {
  Fit fit;
  bool converged = false;
};

/// EM or CEM for at most max_iter E and M steps. The score is that of the last E step.
void climb_to_the_top(const Problem& problem, Run& run, Assignment assignment, bool is_expected) {
  const Setting& setting = problem.setting();
  const MixtureOptions& options = setting.options;
  const Stage stage = assignment == Assignment::hard ? Stage::cem : Stage::em;
  Fit& fit = run.fit;
  if (!is_expected) problem.expect(fit, assignment);
  if (options.max_iter == 0) return;
  record(problem, fit, stage);
  Climb rules{.max_steps = options.max_iter - 1,
              .tolerance = options.tol * problem.n_rows(),
              .assignment = assignment,
              .stage = stage};
  if (options.tol == 0) {
    rules.plain_steps = options.max_iter;
  } else if (setting.follows_start()) {
    rules.plain_steps = kPlainStepsFromStart;
  }
  // Under the book's rule it is SEM that removes classes, if it runs.
  if (options.criterion != Criterion::none || options.algorithm != Algorithm::sem)
    rules.least_k = setting.least_k;
  run.converged = climb(problem, fit, rules);
  problem.maximise(fit.statistics, fit.mixture);
}

/// The chosen algorithm from the fit's mixture. A search has done SEM's work already, and has left
/// a soft E step.
Run final_run(const Problem& problem, Fit start, std::uint64_t seed) {
  const MixtureOptions& options = problem.setting().options;
  const bool was_searched = !problem.setting().follows_start();
  Run run{std::move(start)};
  if (options.algorithm == Algorithm::sem && !(was_searched && options.polish)) {
    Chain rules{.max_steps = options.max_iter,
                .size_rule = options.criterion == Criterion::none,
                .seed = seed};
    if (options.tol > 0 && !rules.size_rule) {
      // From 1/k the classes take a while to drift apart.
      const bool starts_flat =
          options.seeding == Seeding::uniform || options.seeding == Seeding::random;
      rules.patience = starts_flat ? 10 * kPatience : kPatience;
    }
    // The book's chain has no other end than its length.
    run.converged = wander(problem, run.fit, rules) || rules.size_rule;
    if (!options.polish) return run;
  }
  const bool is_hard = options.algorithm == Algorithm::cem;
  climb_to_the_top(problem, run, is_hard ? Assignment::hard : Assignment::soft,
                   was_searched && !is_hard);
  return run;
}

Run follow_starts(const Problem& problem, Ledger& ledger) {
  const Setting& setting = problem.setting();
  const MixtureOptions& options = setting.options;
  const bool is_random = options.algorithm == Algorithm::sem ||
                         (options.seeding != Seeding::given && options.start.means.size() == 0);
  Run best;
  for (Index attempt = 0; attempt < (is_random ? options.n_init : 1); ++attempt) {
    const std::uint64_t seed = attempt == 0 ? options.seed : derive(~options.seed, attempt + 1);
    for (const CovarianceModel model : setting.models) {
      if (best.fit.k() > 0 && problem.runtime().stopped()) return best;
      Random random(derive(~seed, 1));
      Fit start;
      start.mixture = starting_mixture(problem, model, random);
      Run run = final_run(problem, std::move(start), seed);
      ledger.note(problem, run.fit);
      if (best.fit.k() == 0 || run.fit.beats(best.fit)) best = std::move(run);
    }
  }
  return best;
}

/// Labelled classes in their order, then the rest by their means, column by column.
Mixture in_canonical_order(const Mixture& mixture) {
  std::vector<Index> order = first_indices(mixture.n_components());
  const auto class_of = [&](Index j) {
    return static_cast<std::uint64_t>(mixture.classes.size() > 0 ? mixture.classes[j] : kNoLabel);
  };
  std::ranges::stable_sort(order, [&](Index a, Index b) {
    if (class_of(a) != class_of(b)) return class_of(a) < class_of(b);
    return std::ranges::lexicographical_compare(mixture.means.row(a), mixture.means.row(b));
  });
  return with_components(mixture, order);
}

}  // namespace

MixtureSummary fit_informative(const Setting& setting, const Data& data, Runtime& runtime,
                               const Matrix& proposed) {
  const Prepared& prepared = setting.prepared;
  // A start refers to the rows as they were given. A search is content with a table of them all.
  const Table* table = nullptr;
  Table largest;
  if (!setting.follows_start() && prepared.table.is_complete) {
    table = &prepared.table;
  } else if (!setting.follows_start()) {
    largest = prepared.largest_table();
    if (largest.is_complete) table = &largest;
  }
  const Problem problem =
      table != nullptr ? Problem(setting, *table, runtime) : Problem(setting, data, runtime);
  Ledger ledger;
  Run run = setting.follows_start() ? follow_starts(problem, ledger)
                                    : final_run(problem, search(problem, largest, ledger, proposed),
                                                setting.options.seed);

  MixtureSummary summary;
  summary.criterion = setting.options.criterion;
  summary.selection = ledger.trials(problem, run.fit);
  const bool start_fixes_order =
      setting.options.start.n_components() > 0 || setting.options.seeding == Seeding::given;
  summary.mixture =
      start_fixes_order ? std::move(run.fit.mixture) : in_canonical_order(run.fit.mixture);
  summary.termination =
      runtime.termination(run.converged ? Termination::converged : Termination::max_iter);
  summary.n_rows = prepared.survey.weight;
  summary.history = std::move(run.fit.history);
  for (const Iteration& iteration : summary.history) {
    if (iteration.stage != Stage::search) summary.lower_bounds.push_back(iteration.objective);
  }
  return summary;
}

MixtureSummary fit_mixture(const Data& data, const MixtureOptions& options,
                           const Control& control) {
  Runtime runtime(control);
  const Setting setting(data, options, runtime);
  MixtureSummary summary = fit_informative(setting, data, runtime);
  summary.mixture = on_all_columns(setting, summary.mixture);
  return summary;
}

}  // namespace mixscout
