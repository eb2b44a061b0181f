#include "search/refiner.hpp"

#include <algorithm>

namespace mixscout {

Refiner::Refiner(const Plan& plan, const RowSet& rows, TrialLog& log)
    : plan_(plan),
      options_(plan.search.moves),
      rows_(rows),
      log_(log),
      least_fall_(std::max(options_.least_fall, options_.least_fall_per_row * rows.weight())) {
  if (rows.table() != nullptr) points_ = embedded(plan.family, rows.table()->values, plan.scales());
}

void Refiner::run_em(Fit& fit, std::optional<Index> max_steps, double target) const {
  iterate(rows_, plan_.objective, fit,
          {.max_steps = max_steps.value_or(options_.em_steps),
           .tolerance = 0.25 * least_fall_,
           .abandon_above = target,
           .accelerate_after = 0,
           .least_k = plan_.least_k});
  log_.add(plan_, rows_, fit);
}

std::vector<Fit> Refiner::previews(const Fit& fit) const {
  Fit base = fit;
  if (fit.mixture.model.is_diagonal() &&
      !std::ranges::all_of(plan_.models, &CovarianceModel::is_diagonal)) {
    base.statistics.components =
        e_step(rows_, plan_.objective, fit.mixture, {.order = MomentOrder::full}).components;
  }
  const auto fitness_of = [&](const Mixture& mixture) {
    double sum = 0;
    for (Index j = 0; j < fit.k(); ++j) {
      sum += fit.statistics.components[j].mass *
             own_log_density(mixture, implied_moments(mixture, j, 1, moment_order(mixture)));
    }
    return sum;
  };
  const double own_fitness = fitness_of(fit.mixture);
  std::vector<Fit> fits;
  for (const CovarianceModel model : plan_.models) {
    if (model == fit.mixture.model) continue;
    Fit& other = fits.emplace_back(base);
    other.mixture.model = model;
    other.mixture.covariances.clear();
    m_step(plan_.objective, other.statistics, other.mixture);
    other.statistics.log_likelihood += fitness_of(other.mixture) - own_fitness;
    evaluate(rows_, plan_.objective, other);
  }
  return fits;
}

Fit Refiner::converted(Fit preview, double target) const {
  e_step(rows_, plan_.objective, preview);
  record(rows_, preview);
  const bool is_hopeless =
      preview.score > target + (options_.hopeless_model_per_row * rows_.weight());
  run_em(preview, is_hopeless ? 0 : options_.em_steps, target);
  return preview;
}

std::vector<Split> Refiner::splits_of(const Fit& fit, Random& random) const {
  std::vector<Split> splits;
  if (rows_.table() != nullptr) splits = propose_splits(plan_, rows_, points_, fit, random);
  if (std::optional<Split> birth = propose_birth(plan_, rows_, fit)) {
    const auto place =
        std::ranges::find_if(splits, [&](const Split& split) { return split.gain < birth->gain; });
    splits.insert(place, std::move(*birth));
  }
  return splits;
}

bool Refiner::attempt(Fit& fit, std::span<const Split> splits,
                      std::span<const Merge> merges) const {
  if (rows_.runtime().stopped()) return false;
  Fit moved = after_moves(plan_, rows_, fit, splits, merges);
  record(rows_, moved);
  run_em(moved, options_.em_steps,
         fit.is_admissible ? fit.score : std::numeric_limits<double>::infinity());
  if (!moved.beats(fit, moved.k() < fit.k() ? 0 : least_fall_)) return false;
  fit = std::move(moved);
  return true;
}

bool Refiner::shrink(Fit& fit, Index least_k) const {
  const Index spare = fit.k() - least_k;
  if (spare <= 0) return false;
  const double penalty = this->penalty(fit);
  const std::vector<Merge> merges = propose_merges(plan_, fit);
  const std::vector<Merge> cheap = disjoint_merges(merges, spare, options_.sure_merge * penalty);
  if (cheap.size() > 1 && attempt(fit, {}, cheap)) return true;
  for (Index i = 0; i < std::min(options_.n_tries, std::ssize(merges)) &&
                    merges[i].loss < options_.hopeless_merge * penalty;
       ++i) {
    if (attempt(fit, {}, {&merges[i], 1})) return true;
  }
  return false;
}

bool Refiner::split_all_that_pay(Fit& fit, const std::vector<Split>& splits, Index fewest) const {
  const double penalty = this->penalty(fit);
  const Index n_paying = std::min(
      plan_.most_k - fit.k(),
      std::ranges::count_if(splits, [&](const Split& split) { return split.gain > penalty; }));
  return n_paying >= fewest && attempt(fit, std::span(splits).first(n_paying), {});
}

bool Refiner::grow(Fit& fit, const std::vector<Split>& splits) const {
  if (split_all_that_pay(fit, splits, 2)) return true;
  const double overlap = fit.statistics.uncertainty / rows_.weight();
  const double least_gain = options_.hopeful_split * penalty(fit) *
                            std::max(0.0, 1 - (options_.overlap_factor * overlap));
  bool has_grown = false;
  Index failures = 0;
  for (const Split& split : splits) {
    const Index k = fit.k();
    if (k >= plan_.most_k || failures == options_.n_tries || split.gain <= least_gain) break;
    if (!attempt(fit, {&split, 1}, {})) {
      ++failures;
      continue;
    }
    has_grown = true;
    // A component was removed on the way, so the other splits name the wrong parents.
    if (fit.k() != k + 1) break;
  }
  return has_grown;
}

bool Refiner::split_and_merge(Fit& fit, const std::vector<Split>& splits) const {
  if (splits.empty()) return false;
  const std::vector<Merge> merges = propose_merges(plan_, fit);
  const double penalty = this->penalty(fit);
  std::vector<std::pair<const Split*, const Merge*>> swaps;
  for (Index s = 0; s < std::min(options_.n_tries + 1, std::ssize(splits)); ++s) {
    for (Index m = 0; m < std::min(options_.n_tries + 1, std::ssize(merges)); ++m) {
      const bool is_hopeful =
          rows_.table() != nullptr
              ? merges[m].loss < (options_.swap_optimism * splits[s].gain) + penalty
              : merges[m].loss < splits[s].gain;
      if (is_hopeful && !merges[m].involves(splits[s].parent))
        swaps.emplace_back(&splits[s], &merges[m]);
    }
  }
  std::ranges::stable_sort(swaps, {},
                           [](const auto& pair) { return pair.second->loss - pair.first->gain; });
  swaps.resize(std::min(options_.n_tries, std::ssize(swaps)));
  return std::ranges::any_of(
      swaps, [&](const auto& pair) { return attempt(fit, {pair.first, 1}, {pair.second, 1}); });
}

bool Refiner::reassign_known(Fit& fit) const {
  if (plan_.known_seeds.size() > 0 || rows_.table() == nullptr) return false;
  std::vector<Fit> exchanged;
  for (Index j = 0; j < std::ssize(fit.mixture.known); ++j) {
    for (Index other = j + 1; other < fit.k() && !rows_.runtime().stopped(); ++other) {
      Fit trial = fit;
      std::swap(trial.statistics.components[j], trial.statistics.components[other]);
      exchanged.push_back(after_moves(plan_, rows_, trial, {}, {}));
      std::ranges::stable_sort(exchanged, {}, &Fit::score);
      exchanged.resize(std::min(options_.n_tries, std::ssize(exchanged)));
    }
  }
  return std::ranges::any_of(exchanged, [&](Fit& trial) {
    run_em(trial, options_.em_steps, fit.score);
    const bool is_better = trial.beats(fit, least_fall_);
    if (is_better) fit = std::move(trial);
    return is_better;
  });
}

bool Refiner::change_model(Fit& fit) const {
  const std::vector<CovarianceModel>& models = plan_.models;
  if (rows_.table() == nullptr || models.size() == 1 || rows_.runtime().stopped()) return false;
  std::vector<Fit> others = previews(fit);

  std::erase_if(others, [&](const Fit& other) {
    const double loss =
        std::max(0.0, fit.statistics.log_likelihood - other.statistics.log_likelihood);
    // A poorer model has had its chance on the working sample, and more rows do not favour it.
    const bool has_lost = rows_.table() == &plan_.prepared->larger &&
                          other.mixture.n_parameters() < fit.mixture.n_parameters();
    const double regained = has_lost ? 0 : options_.model_uncertainty * fit.statistics.uncertainty;
    return fit.is_admissible && other.score - fit.score > loss + regained + options_.model_slack;
  });
  rows_.runtime().parallel_tasks(
      std::ssize(others), [&](Index i) { others[i] = converted(std::move(others[i]), fit.score); });
  bool has_changed = false;
  for (Fit& other : others) {
    if (!other.beats(fit, least_fall_)) continue;
    fit = std::move(other);
    has_changed = true;
  }
  return has_changed;
}

bool Refiner::refine(Fit& fit, Random& random, bool has_tried_models) const {
  const double first_score = fit.score;
  for (int sweep = 0; sweep < options_.most_sweeps && !rows_.runtime().stopped(); ++sweep) {
    while (reassign_known(fit) || shrink(fit, plan_.least_k)) {
    }
    const std::vector<Split> splits = splits_of(fit, random);
    const bool has_grown = grow(fit, splits);
    // While it grows, a fit must keep up with the model that suits its k.
    if (has_grown && sweep % 2 == 1) change_model(fit);
    if (has_grown || split_and_merge(fit, splits)) continue;
    if ((has_tried_models && fit.score == first_score) || !change_model(fit)) {
      return !splits.empty() && splits[0].gain > penalty(fit);
    }
  }
  return true;
}

}  // namespace mixscout
