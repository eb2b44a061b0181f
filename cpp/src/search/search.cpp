#include "search/search.hpp"

#include <algorithm>
#include <cmath>

#include "base/spread.hpp"
#include "search/patches.hpp"
#include "search/paths.hpp"

namespace mixscout {
namespace {

/// No further round of starts begins after this much work: about a tenth of a second.
constexpr std::int64_t kWorkBudget = 3'000'000'000;
constexpr Index kRefinedPerRound = 2;
constexpr Index kFinalists = 4;
/// The mean of Statistics::uncertainty for classes about four deviations apart.
constexpr double kClear = 0.02;

struct Path {
  CovarianceModel model;
  bool is_divisive = false;
  bool is_proposed = false;
};

/// Simple models have smooth likelihoods, so their optima are good starts for any other model.
/// Round 0 is short, since clear data needs no more.
std::vector<Path> paths_for(const Setting& setting, Index round, bool has_proposals) {
  const auto model = &CovarianceModel::parse;
  const auto allows = [&](auto&& test) { return std::ranges::any_of(setting.models, test); };
  if (setting.options.family != Family::gaussian) {
    return {{model("VVI"), false}, {model("VVI"), round % 2 == 0}};
  }
  const bool correlates = allows([](CovarianceModel m) { return !m.is_diagonal(); });
  std::vector<Path> paths{{model(correlates ? "VVV" : "VVI")}, {model(correlates ? "EEE" : "EEI")}};
  if (round == 0) {
    if (has_proposals) paths.push_back({setting.models[0], false, true});
    return paths;
  }
  if (correlates) {
    // The slowest goes first, which keeps the threads busy.
    paths.insert(paths.begin(), {model(round % 2 == 1 ? "EEE" : "VVV"), true});
    paths.insert(paths.end(), {{model("VVI")}, {model("EEI")}});
  } else {
    paths.insert(paths.begin(), {model("VVI"), true});
  }
  // A fit that depends on the units anyway may as well start from them too.
  if (setting.options.reg_covar ||
      allows([](CovarianceModel m) { return m.shape == Constraint::identity; })) {
    paths.push_back({model(round % 2 == 1 ? "EII" : "VII")});
  }
  return paths;
}

/// The number of seeds: generous, but with rows enough to estimate each.
Index starting_k(const Problem& problem, CovarianceModel model, Index most_k, Index round,
                 Random& random) {
  const Setting& setting = problem.setting();
  const auto d = static_cast<double>(setting.profile().d());
  const bool has_own_matrices = !model.is_diagonal() && !model.is_shared();
  const auto affordable =
      static_cast<Index>(problem.n_rows() / (has_own_matrices ? 10 + (2 * d) : 12));
  Index wanted = std::min(setting.n_classes + (has_own_matrices ? 16 : 32), (2 * most_k) + 2);
  if (setting.options.n_components) wanted = (3 * setting.most_k / 2) + 4;
  wanted = std::min(wanted, std::max(affordable, setting.least_k + 2));
  // Later rounds differ in their number of seeds too.
  if (round > 1)
    wanted -=
        static_cast<Index>(random.uniform() * static_cast<double>(wanted - setting.least_k + 1) *
                           (setting.options.n_components ? 1 : 0.5));
  return std::max(setting.least_k, std::min(wanted, problem.table()->rows()));
}

/// Whether two fits divide the rows alike, as far as the components' sizes and means tell.
bool have_same_classes(const Fit& a, const Fit& b) {
  if (a.k() != b.k()) return false;
  for (Index j = 0; j < a.k(); ++j) {
    const Moments& own = a.statistics.components[j];
    const Vector precisions =
        diagonal_of(rules_of(a.mixture.family).covariance(a.mixture, j)).cwiseInverse();
    const bool has_twin = std::ranges::any_of(b.statistics.components, [&](const Moments& other) {
      return std::abs(own.mass - other.mass) < 0.5 + (0.01 * own.mass) &&
             (own.mean - other.mean).cwiseAbs2().cwiseProduct(precisions).maxCoeff() < 0.01;
    });
    if (!has_twin) return false;
  }
  return true;
}

/// Best first, without the empty fits and those that repeat a better one.
void rank(std::vector<Fit>& fits, bool by_model_too) {
  std::vector<Fit> ranked;
  std::erase_if(fits, [](const Fit& fit) { return fit.k() == 0; });
  while (!fits.empty()) {
    auto best = fits.begin();
    for (auto fit = fits.begin(); fit != fits.end(); ++fit) {
      if (fit->beats(*best)) best = fit;
    }
    const bool repeats = std::ranges::any_of(ranked, [&](const Fit& better) {
      return (!by_model_too || better.mixture.model == best->mixture.model) &&
             have_same_classes(better, *best);
    });
    if (!repeats) ranked.push_back(std::move(*best));
    fits.erase(best);
  }
  fits = std::move(ranked);
}

class TableSearch {
 public:
  TableSearch(const Problem& problem, Ledger& ledger, const Matrix& proposed)
      : problem_(problem),
        setting_(problem.setting()),
        refiner_(problem, ledger),
        seeder_(problem),
        proposed_(proposed) {}

  /// The best fits that differ, best first.
  std::vector<Fit> run(Index most_rounds = std::numeric_limits<Index>::max()) {
    // Plain maximum likelihood with k given has the most optima, and the cheapest rounds.
    const MixtureOptions& options = setting_.options;
    const bool is_plain = options.n_components && options.reg_covar;
    const Index patience = is_plain ? 8 : (setting_.regulariser.pooling ? 10 : 2);
    Index idle = 0;
    for (Index round = 0; round == 0 || (round < most_rounds && !problem_.runtime().stopped());
         ++round) {
      const double before =
          round == 0 ? std::numeric_limits<double>::infinity() : finalists_[0].score;
      const bool agreed = run_round(round);
      idle = finalists_[0].score < before - 1 ? 0 : idle + 1;
      const bool is_spent = round > 0 && (idle >= patience || problem_.work() > kWorkBudget);
      if (round + 1 >= options.n_init && (agreed || is_spent)) break;
    }
    return std::move(finalists_);
  }

 private:
  [[nodiscard]] Fit walk(const Path& path, Index round, Random random) const {
    // A start with far more components than the leader has only makes up for a poor model.
    const Index most_k = finalists_.empty() || path.model == finalists_[0].mixture.model
                             ? setting_.most_k
                             : std::min(setting_.most_k, (3 * finalists_[0].k() / 2) + 3);
    if (path.is_divisive) return divide(refiner_, path.model, most_k, random);
    const Seeding seeding = setting_.options.seeding;
    if (path.is_proposed) {
      return descend(refiner_,
                     seeder_.seed(path.model,
                                  std::max(setting_.least_k, setting_.n_classes + proposed_.rows()),
                                  Seeding::automatic, random, proposed_),
                     random);
    }
    return descend(refiner_,
                   seeder_.seed(path.model, starting_k(problem_, path.model, most_k, round, random),
                                seeding, random),
                   random);
  }

  /// Every start under every allowed model. `starts` are ranked.
  [[nodiscard]] std::vector<Fit> under_all_models(const std::vector<Fit>& starts) const {
    Runtime& runtime = problem_.runtime();
    const auto is_allowed = [&](const Fit& fit) {
      return std::ranges::count(setting_.models, fit.mixture.model) > 0;
    };
    const Fit* leader = finalists_.empty() ? nullptr : finalists_.data();
    for (const Fit& start : starts) {
      if (start.is_sound && is_allowed(start) && (leader == nullptr || start.beats(*leader)))
        leader = &start;
    }
    const double bar = leader != nullptr && leader->is_sound
                           ? leader->score
                           : std::numeric_limits<double>::infinity();
    std::vector<Fit> fits;
    for (const Fit& start : starts) {
      // It has spent many components on making up for its model, and still lost.
      const bool is_patched = leader != nullptr && start.k() > leader->k() + 2 &&
                              start.score > bar + (0.1 * problem_.n_rows());
      if (is_patched && (!problem_.table()->is_complete || start.k() > (2 * leader->k()) + 4))
        continue;
      if (fits.empty() || !runtime.stopped())
        std::ranges::move(refiner_.previews(start), std::back_inserter(fits));
    }
    runtime.parallel_tasks(std::ssize(fits), [&](Index i) {
      fits[i] = i == 0 || !runtime.stopped() ? refiner_.converted(std::move(fits[i]), bar) : Fit();
    });
    std::ranges::copy_if(starts, std::back_inserter(fits), is_allowed);
    return fits;
  }

  /// Returns whether the paths all but agreed on the winner, so that more would add nothing.
  bool run_round(Index round) {
    Runtime& runtime = problem_.runtime();
    const std::uint64_t key = derive(setting_.options.seed, round);
    const std::vector<Path> paths = paths_for(setting_, round, proposed_.rows() > 0);
    std::vector<Fit> walked(paths.size());
    runtime.parallel_tasks(std::ssize(paths), [&](Index i) {
      if (i == 0 || !runtime.stopped()) walked[i] = walk(paths[i], round, Random(derive(key, i)));
    });
    std::vector<Fit> starts = walked;
    rank(starts, false);
    std::vector<Fit> fits = under_all_models(starts);
    rank(fits, false);
    // What an earlier round refined needs no second try.
    std::erase_if(fits, [&](const Fit& fit) {
      return std::ranges::any_of(finalists_, [&](const Fit& old) {
        return !fit.beats(old, 1) && have_same_classes(old, fit);
      });
    });
    if (!finalists_.empty() && finalists_[0].is_sound && !problem_.table()->is_complete) {
      std::erase_if(fits, [&](const Fit& fit) {
        return fit.score > finalists_[0].score + (0.05 * problem_.n_rows());
      });
    }
    fits.resize(std::min(round == 0 ? 1 : kRefinedPerRound, std::ssize(fits)));
    std::atomic<bool> has_unused_split = false;
    runtime.parallel_tasks(std::ssize(fits), [&](Index i) {
      Random random(derive(~key, i));
      if (refiner_.refine(fits[i], random)) has_unused_split = true;
    });
    std::ranges::move(fits, std::back_inserter(finalists_));
    rank(finalists_, true);
    finalists_.resize(std::min(kFinalists, std::ssize(finalists_)));
    const Fit& best = finalists_[0];
    const Index n_agreeing =
        std::ranges::count_if(walked, [&](const Fit& fit) { return have_same_classes(best, fit); });
    if (setting_.most_k == 1) return true;
    // Pooled components are cheap, so even clear classes leave many optima close together.
    if (setting_.regulariser.pooling && problem_.table()->is_complete) return false;
    // On a sample it is enough to be near the best: more rows will move it anyway.
    if (round > 0)
      return n_agreeing >=
             (problem_.table()->is_complete ? std::max<Index>(2, std::ssize(walked) - 1) : 1);
    // Classes that hardly overlap, and hold nothing worth splitting, leave no room for doubt.
    return best.is_sound && best.k() > 1 && !has_unused_split && n_agreeing > 0 &&
           best.statistics.uncertainty <
               kClear * static_cast<double>(n_agreeing) * problem_.n_rows();
  }

  const Problem& problem_;
  const Setting& setting_;
  Refiner refiner_;
  Seeder seeder_;
  const Matrix& proposed_;
  std::vector<Fit> finalists_;
};

/// Carries a fit to more rows and refines it there.
Fit carried_to(const Problem& problem, Fit fit, Ledger& ledger) {
  const Refiner refiner(problem, ledger);
  problem.expect(fit);
  record(problem, fit, Stage::search);
  if (problem.table() != nullptr) {
    refiner.settle(fit);
    // More rows favour a richer model. Without it, splits would make up for the poorer one.
    refiner.change_model(fit);
  }
  Random random(derive(~problem.setting().options.seed, 1));
  refiner.refine(fit, random);
  if (problem.table() != nullptr) remove_patches(refiner, fit);
  return fit;
}

/// The model that is expected to win when there are `n_rows`, which is tried on them only if it
/// differs, since each try costs passes over all the data.
Fit under_model_for(double n_rows, const Refiner& refiner, const Fit& fit) {
  const Problem& problem = refiner.problem();
  const auto expected = [&](const Fit& other) {
    const Index n_parameters = other.mixture.n_parameters();
    // Each parameter gains half a unit on the sample by chance.
    const double log_likelihood =
        (other.statistics.log_likelihood - (0.5 * static_cast<double>(n_parameters))) * n_rows /
        problem.n_rows();
    return criterion_value(problem.setting().options.criterion, log_likelihood, 0, n_parameters,
                           n_rows);
  };
  Fit best = fit;
  for (Fit& other : refiner.previews(fit)) {
    if (other.is_sound && predicts_better(other, fit) && expected(other) < expected(best))
      best = std::move(other);
  }
  return best;
}

}  // namespace

Fit quick_search(const Setting& setting, Runtime& runtime) {
  const Problem problem(setting, setting.prepared.table, runtime);
  Ledger ledger;
  const Matrix no_proposals;
  return TableSearch(problem, ledger, no_proposals).run(2)[0];
}

Fit search(const Problem& whole, const Table& larger_sample, Ledger& ledger,
           const Matrix& proposed) {
  const Setting& setting = whole.setting();
  const Prepared& prepared = setting.prepared;
  std::optional<Problem> sample;
  if (whole.table() != &prepared.table) sample.emplace(setting, prepared.table, whole.runtime());
  const Problem& first = sample ? *sample : whole;
  Fit fit = std::move(TableSearch(first, ledger, proposed).run()[0]);
  remove_patches(Refiner(first, ledger), fit);
  if (!sample) return fit;
  if (whole.table() != nullptr) return carried_to(whole, std::move(fit), ledger);

  const Problem larger(setting, larger_sample, whole.runtime());
  fit = carried_to(larger, std::move(fit), ledger);
  Fit rival = under_model_for(whole.n_rows(), Refiner(larger, ledger), fit);
  if (rival.mixture.model != fit.mixture.model) {
    for (Fit* each : {&fit, &rival}) {
      whole.expect(*each);
      whole.maximise(each->statistics, each->mixture);
      whole.expect(*each);
      ledger.note(whole, *each);
    }
    if (rival.beats(fit)) fit = std::move(rival);
  }
  return carried_to(whole, std::move(fit), ledger);
}

}  // namespace mixscout
