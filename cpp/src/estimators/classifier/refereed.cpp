#include <algorithm>
#include <limits>

#include "em/iterate.hpp"
#include "estimators/classifier/blocks.hpp"
#include "estimators/classifier/referee.hpp"
#include "estimators/classifier/routes.hpp"
#include "estimators/classifier/study.hpp"
#include "estimators/classifier/tails.hpp"
#include "estimators/clustering/components.hpp"
#include "estimators/mixture/fitting.hpp"
#include "search/seeding.hpp"

namespace mixscout::classifier {
namespace {

/// The committee must beat the mixture by this much in the log loss of all the held-out labels,
/// which is a little less than one label costs if it is wholly mispredicted.
constexpr double kMargin = 4;
/// Once new classes have been found, each class keeps at least this share of the rows that it had.
constexpr double kKeptShare = 0.75;
/// The two mixtures are searched for on about so many rows, with at least so many of each class.
constexpr double kSearchRows = 2048;
constexpr Index kLeastClassRows = 64;
/// Labels anchor the classes, so their volumes may differ more than those of clusters.
constexpr Shrinkage kClassShrinkage{.volume_power = 0.8};
/// In multiply-adds: no further round begins after the first, and a step is cheap below the second.
constexpr std::int64_t kWorkBudget = 1'000'000'000, kCheapStep = 1'000'000;
/// A search with k free may have so many components for each class, and so many more.
constexpr Index kComponentsPerClass = 2, kSpareComponents = 12;

/// The rows to search on. Each class is thinned apart, and so are its labelled rows, so that rare
/// ones are kept.
std::vector<Index> rows_to_search(const Table& table, const Labels& classes, Index n_classes) {
  const double rate = std::min(1.0, kSearchRows / static_cast<double>(table.rows()));
  const Labels strata =
      (2 * classes.array()) + (table.labels.array() == kNoLabel).cast<std::int64_t>();
  std::vector<Index> kept;
  for (const std::vector<Index>& rows : rows_by_class(strata, 2 * n_classes)) {
    const auto share = static_cast<Index>(std::ceil(rate * static_cast<double>(rows.size())));
    const std::vector<Index> some = spaced(rows, std::max(share, kLeastClassRows));
    kept.insert(kept.end(), some.begin(), some.end());
  }
  std::ranges::sort(kept);
  return kept;
}

/// The plan for a search of this table alone, with one component for each class or with k free.
Plan plan_for(Plan plan, Table table, Index n_classes, bool is_k_given) {
  auto prepared = std::make_shared<Prepared>(*plan.prepared);
  prepared->table = std::move(table);
  prepared->table.is_complete = true;
  prepared->larger = {};
  prepared->weight_scale = prepared->table.weights.sum() / prepared->survey.weight;
  plan.prepared = std::move(prepared);
  plan.n_classes = plan.least_k = plan.objective.least_size.least_k = n_classes;
  const Index most_k = std::min(plan.most_k, (kComponentsPerClass * n_classes) + kSpareComponents);
  plan.most_k = is_k_given ? n_classes : std::max(n_classes, most_k);
  plan.is_k_given = plan.most_k == n_classes;
  plan.search.rounds.work_budget = kWorkBudget;
  // The table is not the user's data, so it has no criterion to report.
  plan.search.final_run.n_runners_up = 0;
  return plan;
}

MixtureSummary search_table(const Plan& plan, Runtime& runtime) {
  return run_plan(plan, plan.prepared->table.samples(), runtime);
}

/// Partial-label EM with one component for each class. Few labels leave many optima. So a start
/// from the `guesses` competes with a search, and where steps are cheap with one that has more
/// seeds.
Mixture search_classes(const Plan& base, const Table& table, const Labels& guesses, Index n_classes,
                       Runtime& runtime) {
  const Plan plan = plan_for(base, table, n_classes, true);
  const RowSet rows(table, *plan.prepared, runtime);
  Fit best;
  best.mixture = plan.blank(plan.models[0], n_classes);
  best.statistics =
      starting_statistics(plan, rows.with_start_labels(guesses), best.mixture, n_classes);
  iterate(rows, plan.objective, best,
          {.max_steps = plan.search.moves.em_steps, .tolerance = plan.options.tol * rows.weight()});
  const auto offer = [&](const Plan& searched) {
    Fit fit;
    fit.mixture = search_table(searched, runtime).mixture;
    e_step(rows, plan.objective, fit);
    if (fit.k() == n_classes && fit.beats(best, plan.search.rounds.least_fall))
      best = std::move(fit);
  };
  const Index d = plan.profile().d();
  if (!runtime.stopped()) offer(plan);
  if (!runtime.stopped() && table.rows() * n_classes * d * d <= kCheapStep)
    offer(plan_for(base, table, n_classes, false));
  return std::move(best.mixture);
}

/// The class of each row with the highest score; a labelled row keeps its own.
Labels classes_of(const Table& table, const Matrix& scores) {
  Labels classes = table.labels;
  for (Index i = 0; i < table.rows(); ++i) {
    if (classes[i] == kNoLabel) scores.row(i).maxCoeff(&classes[i]);
  }
  return classes;
}

Mixture with_class_shares(Mixture mixture, const Vector& shares) {
  Vector totals = Vector::Zero(shares.size());
  for (Index j = 0; j < mixture.n_components(); ++j)
    totals[mixture.classes[j]] += mixture.weights[j];
  mixture.weights.array() *= shares.cwiseQuotient(totals)(mixture.classes).array();
  return mixture;
}

/// That mixture as a committee of one.
CommitteeFit fit_joint(Plan plan, const Table& table, const Labels& guesses, const Folds& folds,
                       Runtime& runtime) {
  const Index n_classes = folds.n_classes();
  if (has_covariances(plan.family)) {
    plan.models = plan_for_joining(plan).models;
    plan.objective.prior.shrinkage = kClassShrinkage;
  }
  const std::vector<Index> kept = rows_to_search(table, guesses, n_classes);
  const Mixture mixture =
      search_classes(plan, table.subset(kept), guesses(kept), n_classes, runtime);
  const Vector even = Vector::Constant(n_classes, 1 / static_cast<double>(n_classes));

  // One more step, on the whole sample, and once without each fold's rows.
  const auto statistics_of = [&](const Table& rows) {
    return e_step(RowSet(rows, *plan.prepared, runtime), plan.objective, mixture);
  };
  std::vector<Index> unlabelled = first_indices(table.rows());
  std::erase_if(unlabelled, [&](Index row) { return table.labels[row] != kNoLabel; });
  const Statistics shared =
      unlabelled.empty() ? Statistics{} : statistics_of(table.subset(unlabelled));
  const auto without = [&](Index fold) {
    Statistics statistics = shared;
    const std::vector<Index> kept = folds.kept(fold);
    if (!kept.empty()) statistics += statistics_of(folds.rows().subset(kept));
    Mixture refitted = mixture;
    if (!statistics.components.empty()) m_step(plan.objective, statistics, refitted);
    return with_class_shares(std::move(refitted), even);
  };
  const Matrix held_out = folds.cross_predict(
      n_classes,
      [&](Index fold, const Table& rows) {
        return Predictor(without(fold)).predict_proba(rows.values, one_thread());
      },
      runtime);
  return {
      .committee = {.voters = {{.mixture = without(Folds::kNone), .shares = {}}}, .offsets = {}},
      .loss = Referee(folds).loss(held_out.array().log())};
}

/// The classes' shares of the unlabelled rows when the new ones were found.
Vector found_shares(const Study& found, Index n_classes) {
  const Table& table = found.sample.table;
  Vector masses = Vector::Ones(n_classes);
  for (Index i = 0; i < table.rows(); ++i) {
    if (table.labels[i] != kNoLabel) continue;
    if (const Index c = found.discovery.members[i]; c != kNoLabel) {
      masses[c] += table.weights[i];
    } else {
      masses.head(found.probabilities.cols()) += table.weights[i] * found.probabilities.row(i);
    }
  }
  return masses / masses.sum();
}

/// What each class must add to its log odds to be the likeliest for kKeptShare of the rows that
/// `guesses` gave it. A committee of few labels is so cautious that a small share would outvote it.
Vector offsets_that_keep(const Labels& guesses, const Table& table, const Matrix& log_odds) {
  // How far each class trails the best of the others, which for a row's leader is the runner-up.
  Matrix deficits = (-log_odds).colwise() + log_odds.rowwise().maxCoeff();
  for (auto row : deficits.rowwise()) {
    Index leader = 0;
    row.minCoeff(&leader);
    row[leader] = std::numeric_limits<double>::infinity();
    row[leader] = -row.minCoeff();
  }
  Vector offsets(log_odds.cols());
  for (Index c = 0; c < log_odds.cols(); ++c) {
    const double share =
        (guesses.array() == c).select(table.weights, 0).sum() / table.weights.sum();
    offsets[c] = std::max(0.0, quantile(deficits.col(c), table.weights, kKeptShare * share));
  }
  return offsets;
}

/// The classes' shares of the rows that the plan names.
Vector class_shares(const Plan& plan, const Vector& of_unlabelled) {
  if (plan.objective.proportions_from_unlabelled) return of_unlabelled;
  const Survey& survey = plan.prepared->survey;
  Vector weights = std::max(survey.weight - survey.class_weights.sum(), 0.0) * of_unlabelled;
  weights.head(plan.n_classes) += survey.class_weights;
  return weights / weights.sum();
}

/// A mixture of rows that all have their class, in which a class may take several components.
MixtureSummary describe(const Plan& base, const Table& classified, const Vector& shares,
                        Runtime& runtime) {
  const Index n_classes = shares.size();
  Plan plan =
      plan_for(base, classified.subset(rows_to_search(classified, classified.labels, n_classes)),
               n_classes, false);
  plan.objective.proportions_from_unlabelled = false;
  plan.search.rounds.most = 1;
  MixtureSummary summary = search_table(plan, runtime);
  Mixture& mixture = summary.mixture;
  std::vector<Index> bound = first_indices(mixture.n_components());
  std::erase_if(bound, [&](Index j) { return mixture.classes[j] == kNoLabel; });
  mixture = with_class_shares(with_components(mixture, bound), shares);
  return summary;
}

}  // namespace

ClassifierSummary fit_refereed(const Plan& plan, const Data& data,
                               std::optional<Index> n_new_classes, Runtime& runtime) {
  Study found = study(plan, data, runtime, n_new_classes);
  Sample& sample = found.sample;
  const Index n_classes = plan.n_classes + std::ssize(found.discovery.classes);
  const Table seeded = found.discovery.seeded(sample.table, plan.n_classes);
  const Folds folds(seeded, sample.completed, n_classes);
  CommitteeFit committee = n_classes == plan.n_classes
                               ? std::move(found.committee)
                               : fit_committee(sample, found.tree, folds, runtime);
  Table guessed = seeded;
  guessed.labels = found.discovery.members;
  const Labels guesses = classes_of(guessed, found.probabilities);
  CommitteeFit joint = fit_joint(plan, seeded, guesses, folds, runtime);

  ClassifierSummary summary;
  summary.new_classes = std::move(found.discovery.classes);
  const double n_held_out = folds.predictable_weights().sum();
  if (n_held_out > 0) summary.losses = {joint.loss / n_held_out, committee.loss / n_held_out};
  const bool joint_wins = joint.loss <= committee.loss + kMargin;
  summary.committee = std::move((joint_wins ? joint : committee).committee);

  const Matrix even =
      Poll(summary.committee, plan.profile().d(), n_classes).probabilities(seeded.values, runtime);
  Vector shares = unlabelled_shares(sample.table, even);
  // A committee knows a large new class by a few of its rows, and could let it swallow a small one.
  if (!joint_wins && n_classes > plan.n_classes)
    shares = shares.cwiseMax(found_shares(found, n_classes));
  shares = class_shares(plan, shares / shares.sum());
  const double trust = joint_wins || !plan.objective.proportions_from_unlabelled ? 1 : kShareTrust;
  Vector offsets = trust * shares.array().log();
  const Matrix log_odds = even.array().max(1e-300).log();
  if (joint_wins) {
    summary.committee.voters[0].mixture.weights = shares;
  } else {
    if (n_classes > plan.n_classes)
      offsets += offsets_that_keep(guesses, seeded, log_odds.rowwise() + offsets.transpose());
    summary.committee.offsets += offsets;
  }

  sample.table.labels = classes_of(seeded, log_odds.rowwise() + offsets.transpose());
  summary.mixture = describe(plan, sample.table, shares, runtime);
  const Mixture& mixture = summary.mixture.mixture;
  summary.grouping.groups = mixture.classes;
  summary.tails = fit_tails(plan, sample, mixture, mixture.classes, runtime);
  return summary;
}

}  // namespace mixscout::classifier
