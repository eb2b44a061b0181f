#include "search/rounds.hpp"

#include <algorithm>
#include <cmath>

#include "model/known.hpp"
#include "search/paths.hpp"

namespace mixscout {
namespace {

struct Path {
  CovarianceModel model;
  bool is_divisive = false;
};

/// Simple models have smooth likelihoods, so their optima are good starts for any other model.
/// Round 0 is short, since clear data needs no more.
std::vector<Path> paths_for(const Plan& plan, Index round) {
  const auto model = &CovarianceModel::parse;
  const auto allows = [&](auto&& test) { return std::ranges::any_of(plan.models, test); };
  if (!has_covariances(plan.family)) {
    return {{model("VVI"), false}, {model("VVI"), round % 2 == 0}};
  }
  // A simpler model could not hold the known matrices.
  if (has_known_covariance(plan.family))
    return std::vector<Path>(2, {plan.models[round % std::ssize(plan.models)]});
  const bool correlates = allows([](CovarianceModel m) { return !m.is_diagonal(); });
  std::vector<Path> paths{{model(correlates ? "VVV" : "VVI")}, {model(correlates ? "EEE" : "EEI")}};
  if (round == 0) return paths;
  if (correlates) {
    // The slowest goes first, which keeps the threads busy.
    paths.insert(paths.begin(), {model(round % 2 == 1 ? "EEE" : "VVV"), true});
    for (const char* code : {"VVI", "EEI"}) paths.push_back({model(code)});
  } else {
    paths.insert(paths.begin(), {model("VVI"), true});
  }
  if (plan.search.rounds.starts_from_spheres) {
    paths.push_back({model(round % 2 == 1 ? "EII" : "VII")});
  }
  return paths;
}

/// The number of seeds: generous, but with rows enough to estimate each.
Index starting_k(const Plan& plan, const RowSet& rows, CovarianceModel model, Index most_k,
                 Index round, Random& random) {
  const SearchOptions::Seeds& seeds = plan.search.seeds;
  const auto d = static_cast<double>(plan.profile().d());
  const bool has_own_matrices = !model.is_diagonal() && !model.is_shared();
  const auto affordable = static_cast<Index>(
      rows.weight() / (has_own_matrices ? seeds.rows_with_matrix + (2 * d) : seeds.rows_each));
  Index wanted = std::min(plan.n_classes + std::ssize(plan.family.known) +
                              (has_own_matrices ? seeds.n_with_own_matrices : seeds.n_simple),
                          (2 * most_k) + 2);
  if (plan.is_k_given) wanted = plan.search.seeds.enough_for(plan.most_k);
  wanted = std::min(wanted, std::max(affordable, plan.least_k + 2));
  // Later rounds differ in their number of seeds too.
  if (round > 1)
    wanted -= static_cast<Index>(random.uniform() * static_cast<double>(wanted - plan.least_k + 1) *
                                 (plan.is_k_given ? 1 : seeds.most_thinning));
  return std::max(plan.least_k, std::min(wanted, rows.table()->rows()));
}

/// Whether two fits divide the rows alike, as far as the components' sizes and means tell.
bool have_same_classes(const Fit& a, const Fit& b, double tolerance) {
  if (a.k() != b.k()) return false;
  for (Index j = 0; j < a.k(); ++j) {
    const Moments& own = a.statistics.components[j];
    const Vector precisions = component_variances(a.mixture, j).cwiseInverse();
    const bool has_twin = std::ranges::any_of(b.statistics.components, [&](const Moments& other) {
      return std::abs(own.mass - other.mass) < 0.5 + (tolerance * own.mass) &&
             (own.mean - other.mean).cwiseAbs2().cwiseProduct(precisions).maxCoeff() < tolerance;
    });
    if (!has_twin) return false;
  }
  return true;
}

/// Best first, without the empty fits and those that repeat a better one.
void rank(std::vector<Fit>& fits, bool by_model_too, double tolerance) {
  std::vector<Fit> ranked;
  std::erase_if(fits, [](const Fit& fit) { return fit.k() == 0; });
  while (!fits.empty()) {
    auto best = fits.begin();
    for (auto fit = fits.begin(); fit != fits.end(); ++fit) {
      if (fit->beats(*best)) best = fit;
    }
    const bool repeats = std::ranges::any_of(ranked, [&](const Fit& better) {
      return (!by_model_too || better.mixture.model == best->mixture.model) &&
             have_same_classes(better, *best, tolerance);
    });
    if (!repeats) ranked.push_back(std::move(*best));
    fits.erase(best);
  }
  fits = std::move(ranked);
}

class Rounds {
 public:
  explicit Rounds(const Refiner& refiner)
      : refiner_(refiner),
        plan_(refiner.plan()),
        options_(plan_.search.rounds),
        rows_(refiner.rows()),
        seeder_(plan_, rows_) {}

  Fit run() {
    Index round = 0;
    for (Index idle = 0;;) {
      const double before =
          round == 0 ? std::numeric_limits<double>::infinity() : finalists_[0].score;
      const bool agreed = run_round(round++);
      idle = finalists_[0].score < before - options_.least_fall ? 0 : idle + 1;
      const bool is_spent =
          round > 1 && (idle >= options_.patience || rows_.work() > options_.work_budget);
      // Fresh seeds cannot better a fit that has more components than there are seeds.
      const bool has_outgrown =
          !plan_.is_k_given && finalists_[0].k() > plan_.search.seeds.n_simple + plan_.n_classes;
      if (agreed || is_spent || has_outgrown || round == options_.most || rows_.runtime().stopped())
        break;
    }
    const Index n_rounds = std::min(options_.most, round * plan_.options.n_init);
    while (round < n_rounds && !rows_.runtime().stopped()) run_round(round++);
    return std::move(finalists_[0]);
  }

 private:
  [[nodiscard]] Fit walk(const Path& path, Index round, Random random) const {
    // A start with far more components than the leader has only makes up for a poor model.
    const Index most_k =
        finalists_.empty() || path.model == finalists_[0].mixture.model
            ? plan_.most_k
            : std::min(plan_.most_k, plan_.search.seeds.enough_for(finalists_[0].k()) - 1);
    if (path.is_divisive && plan_.family.known.empty())
      return divide(refiner_, path.model, most_k, random);
    const Seeding seeding = plan_.options.seeding;
    return descend(
        refiner_,
        seeder_.seed(path.model, starting_k(plan_, rows_, path.model, most_k, round, random),
                     seeding, random),
        random);
  }

  /// Every start under every allowed model. `starts` are ranked.
  [[nodiscard]] std::vector<Fit> under_all_models(const std::vector<Fit>& starts) const {
    Runtime& runtime = rows_.runtime();
    const auto is_allowed = [&](const Fit& fit) {
      return std::ranges::count(plan_.models, fit.mixture.model) > 0;
    };
    const Fit* leader = finalists_.empty() ? nullptr : finalists_.data();
    for (const Fit& start : starts) {
      if (start.is_admissible && is_allowed(start) && (leader == nullptr || start.beats(*leader)))
        leader = &start;
    }
    const double target = leader != nullptr && leader->is_admissible
                              ? leader->score
                              : std::numeric_limits<double>::infinity();
    std::vector<Fit> fits;
    for (const Fit& start : starts) {
      // It has spent many components on making up for its model, and still lost.
      const bool is_patched = leader != nullptr &&
                              start.k() > leader->k() + options_.patch_components &&
                              start.score > target + (options_.patched_per_row * rows_.weight());
      if (is_patched && (!rows_.table()->is_complete || start.k() > (2 * leader->k()) + 4))
        continue;
      if (fits.empty() || !runtime.stopped())
        std::ranges::move(refiner_.previews(start), std::back_inserter(fits));
    }
    runtime.parallel_tasks(std::ssize(fits), [&](Index i) {
      fits[i] =
          i == 0 || !runtime.stopped() ? refiner_.converted(std::move(fits[i]), target) : Fit();
    });
    std::ranges::copy_if(starts, std::back_inserter(fits), is_allowed);
    return fits;
  }

  /// Returns whether the paths all but agreed on the winner, so that more would add nothing.
  bool run_round(Index round) {
    Runtime& runtime = rows_.runtime();
    const std::uint64_t key = derive(plan_.options.seed, round);
    const std::vector<Path> paths = paths_for(plan_, round);
    std::vector<Fit> walked(paths.size());
    runtime.parallel_tasks(std::ssize(paths), [&](Index i) {
      if (i == 0 || !runtime.stopped()) walked[i] = walk(paths[i], round, Random(derive(key, i)));
    });
    std::vector<Fit> starts = walked;
    rank(starts, false, options_.twin_tolerance);
    std::vector<Fit> fits = under_all_models(starts);
    rank(fits, false, options_.twin_tolerance);
    const double chance = options_.chance_per_row * rows_.weight();
    const double last_best = finalists_.empty() ? 0 : finalists_[0].score;
    const bool is_reached_again = !finalists_.empty() && !fits.empty() &&
                                  fits[0].k() == finalists_[0].k() &&
                                  std::abs(fits[0].score - last_best) < chance;
    // What an earlier round refined needs no second try.
    std::erase_if(fits, [&](const Fit& fit) {
      return std::ranges::any_of(finalists_, [&](const Fit& old) {
        return !fit.beats(old, options_.least_fall) &&
               have_same_classes(old, fit, options_.twin_tolerance);
      });
    });
    if (!finalists_.empty() && finalists_[0].is_admissible && !rows_.table()->is_complete) {
      std::erase_if(fits, [&](const Fit& fit) {
        return fit.score > finalists_[0].score + (options_.hopeless_per_row * rows_.weight());
      });
    }
    fits.resize(std::min(round == 0 ? 1 : options_.n_refined, std::ssize(fits)));
    std::atomic<bool> has_unused_split = false;
    runtime.parallel_tasks(std::ssize(fits), [&](Index i) {
      Random random(derive(~key, i));
      if (refiner_.refine(fits[i], random)) has_unused_split = true;
    });
    std::ranges::move(fits, std::back_inserter(finalists_));
    rank(finalists_, true, options_.twin_tolerance);
    finalists_.resize(std::min(options_.n_finalists, std::ssize(finalists_)));
    const Fit& best = finalists_[0];
    const Index n_agreeing = std::ranges::count_if(walked, [&](const Fit& fit) {
      return have_same_classes(best, fit, options_.twin_tolerance);
    });
    if (plan_.most_k == 1) return true;
    if (!options_.trusts_agreement && rows_.table()->is_complete) return false;
    // On a sample it is enough to be near the best: more rows will move it anyway.
    if (!rows_.table()->is_complete && is_reached_again && best.is_admissible &&
        best.score > last_best - chance)
      return true;
    if (round > 0)
      return n_agreeing >=
             (rows_.table()->is_complete ? std::max<Index>(2, std::ssize(walked) - 1) : 1);
    // Classes that hardly overlap, and hold nothing worth splitting, leave no room for doubt.
    return best.is_admissible && best.k() > 1 && !has_unused_split && n_agreeing > 0 &&
           best.statistics.uncertainty <
               options_.clear_uncertainty * static_cast<double>(n_agreeing) * rows_.weight();
  }

  const Refiner& refiner_;
  const Plan& plan_;
  const SearchOptions::Rounds& options_;
  const RowSet& rows_;
  Seeder seeder_;
  std::vector<Fit> finalists_;
};

}  // namespace

Fit run_rounds(const Refiner& refiner) { return Rounds(refiner).run(); }

}  // namespace mixscout
