#include "search/refiner.hpp"

#include <algorithm>

#include "search/seeding.hpp"

namespace mixscout {
namespace {

/// Estimates are rough, so this many of the best moves of each kind are tried in earnest.
constexpr Index kTries = 3;
constexpr int kMostSweeps = 40;

/// A gain smaller than this is more likely further convergence than another optimum.
double least_improvement(const Problem& problem) { return std::max(0.2, 1e-4 * problem.n_rows()); }

}  // namespace

std::vector<Merge> disjoint_merges(const std::vector<Merge>& merges, Index most, double most_loss) {
  std::vector<Merge> chosen;
  for (const Merge& merge : merges) {
    if (std::ssize(chosen) >= most || merge.loss >= most_loss) break;
    if (std::ranges::none_of(chosen, [&](const Merge& other) {
          return other.involves(merge.kept) || other.involves(merge.absorbed);
        })) {
      chosen.push_back(merge);
    }
  }
  return chosen;
}

Refiner::Refiner(const Problem& problem, Ledger& ledger) : problem_(problem), ledger_(ledger) {
  if (problem.table() != nullptr)
    points_ = stabilised_values(problem.setting(), problem.table()->values);
}

void Refiner::settle(Fit& fit, Index max_steps, double bar) const {
  climb(problem_, fit,
        {.max_steps = max_steps,
         .tolerance = 0.25 * least_improvement(problem_),
         .bar = bar,
         .least_k = problem_.setting().least_k});
  ledger_.note(problem_, fit);
}

std::vector<Fit> Refiner::previews(const Fit& fit) const {
  const Setting& setting = problem_.setting();
  Fit base = fit;
  if (fit.mixture.model.is_diagonal() &&
      !std::ranges::all_of(setting.models, &CovarianceModel::is_diagonal)) {
    PassRequest request = problem_.request(fit.mixture, Assignment::soft);
    request.order = MomentOrder::full;
    base.statistics.components = problem_.ask(request).components;
  }
  const auto fitness_of = [&](const Mixture& mixture) {
    double sum = 0;
    for (Index j = 0; j < fit.k(); ++j) {
      sum += fit.statistics.components[j].mass *
             setting.rules().fitness(mixture.means.row(j), setting.rules().covariance(mixture, j));
    }
    return sum;
  };
  const double own_fitness = fitness_of(fit.mixture);
  std::vector<Fit> fits;
  for (const CovarianceModel model : setting.models) {
    if (model == fit.mixture.model) continue;
    Fit& other = fits.emplace_back(base);
    other.mixture.model = model;
    other.mixture.covariances.clear();
    problem_.maximise(other.statistics, other.mixture);
    other.statistics.log_likelihood += fitness_of(other.mixture) - own_fitness;
    problem_.judge(other);
  }
  return fits;
}

Fit Refiner::converted(Fit preview, double bar) const {
  problem_.expect(preview);
  record(problem_, preview, Stage::search);
  settle(preview, preview.score > bar + (0.5 * problem_.n_rows()) ? 0 : kSettlingSteps, bar);
  return preview;
}

std::vector<Split> Refiner::splits_of(const Fit& fit, Random& random) const {
  std::vector<Split> splits;
  if (problem_.table() != nullptr) splits = propose_splits(problem_, points_, fit, random);
  if (std::optional<Split> birth = propose_birth(problem_, fit)) {
    const auto place =
        std::ranges::find_if(splits, [&](const Split& split) { return split.gain < birth->gain; });
    splits.insert(place, std::move(*birth));
  }
  return splits;
}

bool Refiner::attempt(Fit& fit, std::span<const Split> splits,
                      std::span<const Merge> merges) const {
  if (problem_.runtime().stopped()) return false;
  Fit moved = after_moves(problem_, fit, splits, merges);
  record(problem_, moved, Stage::search);
  settle(moved, kSettlingSteps, fit.is_sound ? fit.score : std::numeric_limits<double>::infinity());
  if (!moved.beats(fit, moved.k() < fit.k() ? 0 : least_improvement(problem_))) return false;
  fit = std::move(moved);
  return true;
}

bool Refiner::shrink(Fit& fit, Index least_k) const {
  const Index spare = fit.k() - least_k;
  if (spare <= 0) return false;
  const double price = problem_.price_of_component(fit.mixture);
  const std::vector<Merge> merges = propose_merges(problem_, fit);
  const std::vector<Merge> cheap = disjoint_merges(merges, spare, 0.5 * price);
  if (cheap.size() > 1 && attempt(fit, {}, cheap)) return true;
  for (Index i = 0; i < std::min(kTries, std::ssize(merges)) && merges[i].loss < 6 * price; ++i) {
    if (attempt(fit, {}, {&merges[i], 1})) return true;
  }
  return false;
}

bool Refiner::grow(Fit& fit, const std::vector<Split>& splits) const {
  const double price = problem_.price_of_component(fit.mixture);
  const Index most_k = problem_.setting().most_k;
  const Index n_paying = std::min(
      most_k - fit.k(),
      std::ranges::count_if(splits, [&](const Split& split) { return split.gain > price; }));
  if (n_paying > 1 && attempt(fit, std::span(splits).first(n_paying), {})) return true;
  // Where classes overlap much, their neighbours must move too before a split shows its worth.
  const double overlap = fit.statistics.uncertainty / problem_.n_rows();
  const double least_gain = 0.4 * price * std::max(0.0, 1 - (5 * overlap));
  bool has_grown = false;
  Index failures = 0;
  for (const Split& split : splits) {
    const Index k = fit.k();
    if (k >= most_k || failures == kTries || split.gain <= least_gain) break;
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

bool Refiner::swap(Fit& fit, const std::vector<Split>& splits) const {
  if (splits.empty()) return false;
  const std::vector<Merge> merges = propose_merges(problem_, fit);
  const double price = problem_.price_of_component(fit.mixture);
  std::vector<std::pair<const Split*, const Merge*>> swaps;
  for (Index s = 0; s < std::min(kTries + 1, std::ssize(splits)); ++s) {
    for (Index m = 0; m < std::min(kTries + 1, std::ssize(merges)); ++m) {
      const bool is_hopeful = problem_.table() != nullptr
                                  ? merges[m].loss < (3 * splits[s].gain) + price
                                  : merges[m].loss < splits[s].gain;
      if (is_hopeful && !merges[m].involves(splits[s].parent))
        swaps.emplace_back(&splits[s], &merges[m]);
    }
  }
  std::ranges::stable_sort(swaps, {},
                           [](const auto& pair) { return pair.second->loss - pair.first->gain; });
  swaps.resize(std::min(kTries, std::ssize(swaps)));
  return std::ranges::any_of(
      swaps, [&](const auto& pair) { return attempt(fit, {pair.first, 1}, {pair.second, 1}); });
}

bool Refiner::change_model(Fit& fit) const {
  const std::vector<CovarianceModel>& models = problem_.setting().models;
  if (problem_.table() == nullptr || models.size() == 1 || problem_.runtime().stopped())
    return false;
  std::vector<Fit> others = previews(fit);
  // Rows that change class can win back part of a loss, and about as much as is now uncertain.
  std::erase_if(others, [&](const Fit& other) {
    const double loss =
        std::max(0.0, fit.statistics.log_likelihood - other.statistics.log_likelihood);
    return fit.is_sound && other.score - fit.score > loss + (4 * fit.statistics.uncertainty) + 20;
  });
  problem_.runtime().parallel_tasks(
      std::ssize(others), [&](Index i) { others[i] = converted(std::move(others[i]), fit.score); });
  bool has_changed = false;
  for (Fit& other : others) {
    if (!other.beats(fit, least_improvement(problem_))) continue;
    fit = std::move(other);
    has_changed = true;
  }
  return has_changed;
}

bool Refiner::refine(Fit& fit, Random& random) const {
  for (int sweep = 0; sweep < kMostSweeps && !problem_.runtime().stopped(); ++sweep) {
    while (shrink(fit, problem_.setting().least_k)) {
    }
    const std::vector<Split> splits = splits_of(fit, random);
    const bool has_grown = grow(fit, splits);
    // While it grows, a fit must keep up with the model that suits its k.
    if (has_grown && sweep % 2 == 1) change_model(fit);
    if (!has_grown && !swap(fit, splits) && !change_model(fit)) {
      return !splits.empty() && splits[0].gain > problem_.price_of_component(fit.mixture);
    }
  }
  return true;
}

}  // namespace mixscout
