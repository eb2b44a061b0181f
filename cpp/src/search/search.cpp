#include "search/search.hpp"

#include <algorithm>
#include <cmath>

#include "model/spread.hpp"
#include "search/paths.hpp"

namespace mixscout {
namespace {

/// No further round of starts begins after this much work: about a tenth of a second.
constexpr std::int64_t kWorkBudget = 3'000'000'000;
constexpr Index kRefinedPerRound = 2;
constexpr Index kFinalists = 4;

struct Path {
  CovarianceModel model;
  bool is_divisive = false;
  bool is_proposed = false;
};

/// Simple models have smooth likelihoods, so their optima are good starts for any other model.
std::vector<Path> paths_for(const Setting& setting, Index round, bool has_proposals) {
  const auto model = &CovarianceModel::parse;
  if (setting.options.family != Family::gaussian) {
    return {{model("VVI"), false}, {model("VVI"), round == 0}};
  }
  std::vector<Path> paths;
  const auto allows = [&](auto&& test) { return std::ranges::any_of(setting.models, test); };
  if (allows([](CovarianceModel m) { return !m.is_diagonal(); })) {
    paths = {{model("VVV"), false},
             {model("EEE"), false},
             {model(round % 2 == 0 ? "EEE" : "VVV"), true}};
  } else {
    paths = {{model("VVI"), true}};
  }
  paths.push_back({model("VVI"), false});
  paths.push_back({model("EEI"), false});
  // A fit that depends on the units anyway may as well start from them too.
  if (setting.options.reg_covar ||
      allows([](CovarianceModel m) { return m.shape == Constraint::identity; })) {
    paths.push_back({model(round % 2 == 0 ? "EII" : "VII"), false});
  }
  if (has_proposals && round == 0) paths.push_back({setting.models[0], false, true});
  return paths;
}

/// The number of seeds: generous, but with rows enough to estimate each.
Index starting_k(const Problem& problem, CovarianceModel model, Index round, Random& random) {
  const Setting& setting = problem.setting();
  const auto d = static_cast<double>(setting.profile().d());
  const bool has_own_matrices = !model.is_diagonal() && !model.is_shared();
  const auto affordable =
      static_cast<Index>(problem.n_rows() / (has_own_matrices ? 10 + (2 * d) : 12));
  Index wanted =
      std::min(setting.n_classes + (has_own_matrices ? 16 : 32), (2 * setting.most_k) + 4);
  if (setting.options.n_components) wanted = (3 * setting.most_k / 2) + 4;
  wanted = std::min(wanted, std::max(affordable, setting.least_k + 2));
  // Later rounds differ in their number of seeds too.
  if (round > 0)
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
    // With k given a round has fewer optima to pass through, and is cheaper.
    const Index patience = setting_.options.n_components ? 6 : 2;
    Index idle = 0;
    for (Index round = 0; round == 0 || (round < most_rounds && !problem_.runtime().stopped());
         ++round) {
      const double before =
          finalists_.empty() ? std::numeric_limits<double>::infinity() : finalists_[0].score;
      const bool agreed = run_round(round);
      idle = finalists_[0].score < before - 1 ? 0 : idle + 1;
      if (round + 1 >= setting_.options.n_init &&
          (agreed || idle >= patience || problem_.work() > kWorkBudget))
        break;
    }
    return std::move(finalists_);
  }

 private:
  [[nodiscard]] Fit walk(const Path& path, Index round, Random random) const {
    if (path.is_divisive) return divide(refiner_, path.model, random);
    const Seeding seeding = setting_.options.seeding;
    if (path.is_proposed) {
      return descend(refiner_,
                     seeder_.seed(path.model,
                                  std::max(setting_.least_k, setting_.n_classes + proposed_.rows()),
                                  Seeding::automatic, random, proposed_),
                     random);
    }
    return descend(
        refiner_,
        seeder_.seed(path.model, starting_k(problem_, path.model, round, random), seeding, random),
        random);
  }

  /// Every start under every allowed model.
  [[nodiscard]] std::vector<Fit> under_all_models(const std::vector<Fit>& starts) const {
    const Index n_models = std::ssize(setting_.models);
    double bar = std::numeric_limits<double>::infinity();
    for (const Fit& start : starts) {
      if (start.is_sound && std::ranges::count(setting_.models, start.mixture.model) > 0)
        bar = std::min(bar, start.score);
    }
    std::vector<Fit> fits(starts.size() * n_models);
    problem_.runtime().parallel_tasks(std::ssize(fits), [&](Index i) {
      const Fit& start = starts[i / n_models];
      const CovarianceModel model = setting_.models[i % n_models];
      if (model == start.mixture.model) {
        fits[i] = start;
      } else if (i == 0 || !problem_.runtime().stopped()) {
        fits[i] = refiner_.converted(start, model, bar);
      }
    });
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
    fits.resize(std::min(kRefinedPerRound, std::ssize(fits)));
    runtime.parallel_tasks(std::ssize(fits), [&](Index i) {
      Random random(derive(~key, i));
      refiner_.refine(fits[i], random);
    });
    std::ranges::move(fits, std::back_inserter(finalists_));
    rank(finalists_, true);
    finalists_.resize(std::min(kFinalists, std::ssize(finalists_)));
    return std::ranges::count_if(walked, [&](const Fit& fit) {
             return have_same_classes(finalists_[0], fit);
           }) >= std::max<Index>(2, std::ssize(walked) - 1);
  }

  const Problem& problem_;
  const Setting& setting_;
  Refiner refiner_;
  Seeder seeder_;
  const Matrix& proposed_;
  std::vector<Fit> finalists_;
};

/// Carries the winner to more rows and refines it there. So too a richer model that is expected to
/// predict better (by AIC), since more rows will favour it.
std::vector<Fit> carried_to(const Problem& problem, std::vector<Fit> finalists, Ledger& ledger) {
  const auto expected = [](const Fit& fit) {
    return fit.statistics.log_likelihood - static_cast<double>(fit.mixture.n_parameters());
  };
  const auto rival = std::ranges::max_element(finalists, {}, expected);
  if (rival != finalists.begin() && rival->is_sound &&
      rival->mixture.model != finalists[0].mixture.model) {
    std::iter_swap(finalists.begin() + 1, rival);
    finalists.resize(2);
  } else {
    finalists.resize(1);
  }
  const Refiner refiner(problem, ledger);
  for (Fit& fit : finalists) {
    problem.expect(fit);
    record(problem, fit, Stage::search);
    refiner.settle(fit, problem.table() != nullptr ? Refiner::kSettlingSteps : 0);
  }
  rank(finalists, true);
  finalists.resize(1);
  Random random(derive(~problem.setting().options.seed, 1));
  refiner.refine(finalists[0], random);
  return finalists;
}

}  // namespace

Fit quick_search(const Setting& setting, Runtime& runtime) {
  const Problem problem(setting, setting.prepared.table, runtime);
  Ledger ledger;
  const Matrix no_proposals;
  return TableSearch(problem, ledger, no_proposals).run(1)[0];
}

Fit search(const Problem& whole, Ledger& ledger, const Matrix& proposed) {
  const Setting& setting = whole.setting();
  const Prepared& prepared = setting.prepared;
  if (whole.table() == &prepared.table)
    return std::move(TableSearch(whole, ledger, proposed).run()[0]);

  const Problem small(setting, prepared.table, whole.runtime());
  std::vector<Fit> finalists = TableSearch(small, ledger, proposed).run();
  if (whole.table() == nullptr) {
    const Table table = prepared.largest_table();
    finalists = carried_to(Problem(setting, table, whole.runtime()), std::move(finalists), ledger);
  }
  return std::move(carried_to(whole, std::move(finalists), ledger)[0]);
}

}  // namespace mixscout
