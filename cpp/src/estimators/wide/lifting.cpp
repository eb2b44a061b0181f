#include "estimators/wide/lifting.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "em/iterate.hpp"
#include "model/factors.hpp"
#include "search/seeding.hpp"
#include "search/trials.hpp"

namespace mixscout {
namespace {

/// A sketch starts with so many probes, which are doubled until so many are left unused.
constexpr Index kFirstProbes = 8, kSpareProbes = 2;
constexpr Index kSteps = 3;
/// The most factors that a fit chooses by itself.
constexpr Index kMostChosenFactors = 64;
/// Loadings that were not asked for may have one cell for so many of the data, and this many in any
/// case. Full covariances may have the last.
constexpr Index kCellsPerLoading = 24, kFreeLoadings = Index{1} << 16,
                kFreeCovariances = Index{1} << 22;

class Lifter {
 public:
  Lifter(const Plan& plan, const RowsAtHand& hand, const Assignments& partition, Index k)
      : plan_(plan),
        objective_(plan.objective.local()),
        weights_(partition.outliers.select(0, hand.weights())),
        rows_(hand.rows().with_partition(partition.labels, weights_)),
        k_(k),
        d_(plan.profile().d()),
        is_asked_for_(!plan.options.covariance_models.empty()) {}

  Mixture run() && {
    Mixture diagonal = blank(CovarianceModel::parse("VVI"));
    Statistics statistics = starting_statistics(plan_, rows_, diagonal, k_);
    m_step(objective_, statistics, diagonal);
    needs_densities_ = plan_.profile().has_missing || diagonal.degrees_of_freedom.size() > 0;
    if (needs_densities_) statistics = improve(diagonal);
    for (const CovarianceModel model : models_that([](auto each) { return each.is_diagonal(); }))
      offer(statistics, blank(model));

    try_full(diagonal);
    for (const bool is_shared : {true, false}) {
      Mixture start = blank(CovarianceModel::parse(is_shared ? "EEI" : "VVI"));
      m_step(objective_, statistics, start);
      try_factors(std::move(start));
    }
    return std::move(best_.mixture);
  }

 private:
  [[nodiscard]] bool is_over() const { return best_.k() > 0 && rows_.runtime().stopped(); }

  /// Each component is a class, to which the partition binds its rows.
  [[nodiscard]] Mixture blank(CovarianceModel model) const {
    Mixture mixture = plan_.blank(model);
    mixture.noise.reset();
    mixture.classes = Labels::LinSpaced(k_, 0, k_ - 1);
    return mixture;
  }

  [[nodiscard]] std::vector<CovarianceModel> models_that(auto&& test) const {
    std::vector<CovarianceModel> models = plan_.models;
    std::erase_if(models, std::not_fn(test));
    return models;
  }

  [[nodiscard]] Statistics statistics_under(const Mixture& mixture) const {
    return needs_densities_ ? e_step(rows_, objective_, mixture)
                            : starting_e_step(rows_, objective_, mixture, mixture.means);
  }

  /// Returns the statistics of the last step.
  Statistics improve(Mixture& mixture) const {
    for (Index step = 1;; ++step) {
      Statistics statistics = statistics_under(mixture);
      m_step(objective_, statistics, mixture);
      if (step == kSteps || rows_.runtime().stopped()) return statistics;
    }
  }

  /// Estimates the mixture, and keeps it if it has the best score so far. With no densities the
  /// log-likelihood follows from the determinants, up to a constant.
  void offer(const Statistics& statistics, Mixture mixture) {
    if (is_over()) return;
    Fit fit;
    fit.mixture = std::move(mixture);
    m_step(objective_, statistics, fit.mixture);
    if (needs_densities_) {
      fit.statistics = e_step(rows_, objective_, fit.mixture, {.order = MomentOrder::none});
    } else {
      for (Index j = 0; j < k_; ++j) {
        fit.statistics.log_likelihood -= 0.5 * statistics.components[j].mass *
                                         Covariance(fit.mixture.covariances[j]).log_determinant();
      }
    }
    evaluate(rows_, objective_, fit);
    const double least = estimable_mass(objective_, fit.mixture);
    fit.is_admissible &=
        least <= 2 || std::ranges::all_of(statistics.components,
                                          [&](const Moments& own) { return own.mass >= least; });
    if (best_.k() == 0 || fit.beats(best_)) best_ = std::move(fit);
  }

  void try_full(Mixture mixture) {
    const std::vector<CovarianceModel> models =
        models_that([&](auto model) { return !model.is_diagonal() && !is_sketched(model, d_); });
    if (models.empty() || is_over() || (!is_asked_for_ && k_ * d_ * d_ > kFreeCovariances)) return;
    check_matrix_limit(k_, plan_.profile().map.n_columns(), models[0]);
    mixture.model = {};
    for (Matrix& covariance : mixture.covariances) covariance = Covariance(covariance).dense();
    const Statistics statistics = needs_densities_ ? improve(mixture) : statistics_under(mixture);
    for (const CovarianceModel model : models) offer(statistics, blank(model));
  }

  /// The rank of least score, from 0, as the factors of a richer estimate suggest it.
  [[nodiscard]] Index best_rank(const Mixture& rich, Index most) const {
    Vector scores = Vector::Zero(rich.model.n_factors + 1);
    for (Index j = 0; j < (rich.model.is_shared() ? 1 : k_); ++j) {
      scores += (rich.model.is_shared() ? 1 : rich.weights[j]) * rows_.weight() *
                log_determinants_by_rank(rich.covariances[j]);
    }
    for (Index rank = 0; rank < scores.size(); ++rank) {
      CovarianceModel model = rank > 0 ? rich.model : rich.model.of_noise();
      model.n_factors = rank;
      scores[rank] += criterion_value(objective_.criterion, 0, 0, model.n_parameters(k_, d_),
                                      std::max(rows_.weight(), 2.0));
    }
    Index best = 0;
    scores.head(std::min(most + 1, scores.size())).minCoeff(&best);
    return best;
  }

  [[nodiscard]] Index most_rank(const Mixture& start) const {
    const auto n = static_cast<Index>(rows_.weight());
    const Index cells =
        is_asked_for_ ? kMaxCovarianceCells : std::max(kFreeLoadings, n * d_ / kCellsPerLoading);
    // Half as many factors as rows would explain most of their noise.
    const Index by_rows = (start.model.is_shared() ? n - k_ : n / k_) / 4;
    return std::min(
        {kMostChosenFactors, d_ / 2, by_rows,
         std::min(cells, kMaxCovarianceCells) / (k_ * plan_.profile().map.n_columns())});
  }

  /// The models whose loadings are shared if the diagonal start is, and otherwise the others.
  void try_factors(Mixture rich) {
    const bool is_shared = rich.model.is_shared();
    const std::vector<CovarianceModel> models = models_that(
        [&](auto model) { return is_sketched(model, d_) && model.is_shared() == is_shared; });
    // One component's own loadings are shared ones too.
    if (models.empty() || is_over() || (k_ == 1 && !is_shared && !is_asked_for_)) return;
    const Index stated = std::ranges::max(models, {}, &CovarianceModel::n_factors).n_factors;
    const bool is_open =
        std::ranges::count(models, CovarianceModel::kAnyRank, &CovarianceModel::n_factors) > 0;
    const Index least = is_asked_for_ ? 1 : 0;
    const Index most = std::max({is_open ? most_rank(rich) : 0, stated, least});
    if (most == 0) return;
    CovarianceModel model = models.back();
    model.n_factors = std::max(stated, least);
    check_matrix_limit(k_, plan_.profile().map.n_columns(),
                       model.has_factors() ? model : model.of_noise());
    const Index most_probes = with_spare(most);
    model.n_factors = std::min(std::max(kFirstProbes, with_spare(stated)), most_probes);
    for (;; model.n_factors = std::min(2 * model.n_factors, most_probes)) {
      rich = with_factors(plan_, std::move(rich), model);
      const Statistics statistics = improve(rich);
      const Index rank = is_open ? std::max(best_rank(rich, most), least) : 0;
      if (rank + kSpareProbes > model.n_factors && model.n_factors < most_probes &&
          !rows_.runtime().stopped())
        continue;
      for (CovarianceModel chosen : models) {
        if (chosen.n_factors == CovarianceModel::kAnyRank) chosen.n_factors = rank;
        rich.model = chosen;
        if (chosen.has_factors()) offer(statistics, rich);
      }
      return;
    }
  }

  const Plan& plan_;
  Objective objective_;
  Vector weights_;
  RowSet rows_;
  Index k_, d_;
  bool is_asked_for_;             ///< Whether the user named the models.
  bool needs_densities_ = false;  ///< Gaps and heavy tails do; otherwise the partition is enough.
  Fit best_;
};

}  // namespace

Fit lifted_fit(const Plan& plan, const RowsAtHand& hand, const Assignments& partition, Index k,
               const Labels& classes) {
  Fit fit;
  fit.mixture = Lifter(plan, hand, partition, k).run();
  fit.mixture.classes = classes;
  fit.mixture.noise = plan.family.noise;
  if (fit.mixture.noise) {
    fit.mixture.noise->weight = kStartingNoiseWeight;
    fit.mixture.weights *= 1 - kStartingNoiseWeight;
  }
  e_step(hand.rows(), plan.objective, fit);
  return fit;
}

MixtureSummary lifted_summary(const Plan& plan, const RowsAtHand& hand,
                              const Assignments& partition, MixtureSummary narrow) {
  Fit fit =
      lifted_fit(plan, hand, partition, narrow.mixture.n_components(), narrow.mixture.classes);
  fit.history = std::move(narrow.history);
  record(hand.rows(), fit, Stage::em);
  return {.mixture = without_spare_factors(fit.mixture),
          .termination = hand.rows().runtime().termination(narrow.termination),
          .n_rows = plan.prepared->survey.weight,
          .lower_bounds = {fit.history.back().objective},
          .history = fit.history,
          .criterion = narrow.criterion,
          .trials = TrialLog().trials(hand.rows(), fit)};
}

Control within(Runtime& runtime) {
  Control control;
  control.n_threads = runtime.n_threads();
  control.poll = [&runtime] { runtime.poll(); };
  return control;
}

}  // namespace mixscout
