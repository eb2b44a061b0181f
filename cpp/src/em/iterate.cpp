#include "em/iterate.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "em/squarem.hpp"
#include "mixscout/limits.hpp"

namespace mixscout {
namespace {

/// Aitken: gains that fall by a constant rate sum to gain / (1 - rate). This bounds that factor.
constexpr double kMostAitkenFactor = 100;
/// SQUAREM repays its extra passes once each gain is more than this share of the last.
constexpr double kSlowRate = 0.4;
/// An extrapolation shorter than this is hardly more than the plain step, which has length 1.
constexpr double kShortestLength = 1.5;
/// The bound on its length grows by this factor after a success, and shrinks after a failure.
constexpr double kLengthFactor = 3;

class Loop {
 public:
  Loop(const RowSet& rows, const Objective& objective, Fit& fit, const IterateOptions& options)
      : rows_(rows), objective_(objective), fit_(fit), options_(options) {}

  Status run() {
    std::optional<Status> status;
    while (!status && steps_ < options_.max_steps) {
      if (fit_.k() > 0 && rows_.runtime().stopped()) {
        status = Status::stopped;
        break;
      }
      const std::vector<Index> small =
          undersized(rows_, objective_, fit_.mixture, fit_.statistics, options_.least_k);
      remove_components(fit_, small);
      const double before = likelihood(fit_);
      const double score_before = fit_.score;
      if (!step()) {
        status = Status::abandoned;
        break;
      }
      if (options_.patience) {
        status = track_best();
        continue;
      }
      note();
      if (small.empty()) {
        status = test_progress(likelihood(fit_) - before, score_before - fit_.score);
      } else {
        plain_steps_ = 0;
      }
    }
    if (best_.k() > 0) replace_fit(std::move(best_));
    return status.value_or(Status::max_steps);
  }

 private:
  /// CEM raises the likelihood of the rows in their own classes.
  [[nodiscard]] double likelihood(const Fit& fit) const {
    return fit.statistics.log_likelihood -
           (options_.assignment == Assignment::hard ? fit.statistics.uncertainty : 0);
  }

  /// Returns whether it was taken.
  bool step() {
    if (!options_.partial_m_step) {
      m_step(objective_, fit_.statistics, fit_.mixture,
             options_.spares_starved ? estimable_mass(objective_, fit_.mixture) - 0.5 : 0);
    } else if (!options_.partial_m_step(fit_)) {
      return false;
    }
    older_ = std::exchange(old_, std::move(fit_.statistics));
    e_step(rows_, objective_, fit_,
           {.assignment = options_.assignment,
            .draw_key = options_.random != nullptr ? options_.random->key() : 0,
            .redraws_undersized = options_.redraws_undersized,
            .order = options_.order});
    ++steps_;
    ++plain_steps_;
    return true;
  }

  void note() {
    if (options_.stage) record(rows_, fit_, *options_.stage);
  }

  void replace_fit(Fit other) {
    other.history = std::move(fit_.history);
    fit_ = std::move(other);
  }

  std::optional<Status> track_best() {
    if (best_.k() != fit_.k() || likelihood(fit_) > likelihood(best_)) {
      best_ = {fit_.mixture, fit_.statistics, fit_.score, fit_.is_admissible, {}};
      since_best_ = 0;
    }
    // A record opens an iteration of the chain, and the last E step opens none.
    if (steps_ == options_.max_steps) return {};
    if (++since_best_ > *options_.patience) return Status::converged;
    note();
    return {};
  }

  /// In float32, the rounding errors of a wide row's log density are far above the tolerance, and
  /// at the optimum the likelihood goes up and down by them for ever.
  [[nodiscard]] bool is_rounding_error(double gain) const {
    const Index d = fit_.mixture.n_columns();
    const double size = std::abs(likelihood(fit_)) + (rows_.weight() * static_cast<double>(d));
    return d > kMaxNarrowColumns && plain_steps_ > 1 && gain * last_gain_ < 0 &&
           std::abs(gain - last_gain_) < std::numeric_limits<float>::epsilon() * size;
  }

  /// `gain` is the last step's in log-likelihood, and `fall` its fall in score.
  std::optional<Status> test_progress(double gain, double fall) {
    const double rate = plain_steps_ > 1 && last_gain_ != 0 ? std::abs(gain / last_gain_) : 1;
    const double aitken = rate < 1 - (1 / kMostAitkenFactor) ? 1 / (1 - rate) : kMostAitkenFactor;
    const double remaining = std::abs(gain) * std::max(slowness_, aitken);
    if (options_.tolerance > 0 && is_rounding_error(gain)) return Status::converged;
    last_gain_ = gain;
    // ICL goes on changing after the likelihood has all but stopped.
    if (remaining < options_.tolerance &&
        (options_.stage != Stage::search || std::abs(fall) < 2 * options_.tolerance))
      return Status::converged;
    // EM can gather pace again, so each estimate of what is left to gain is taken generously.
    const double hoped_gain = std::max({2 * remaining, 8 * gain, 4 * fall});
    if (fit_.score - (2 * hoped_gain) > options_.abandon_above) return Status::abandoned;
    // Steps under a prior may end below the highest likelihood, and would undo each extrapolation.
    is_monotone_ = is_monotone_ && gain >= 0;
    if (options_.assignment == Assignment::soft && is_monotone_ && plain_steps_ > 1 &&
        rate > kSlowRate && steps_ > options_.accelerate_after && steps_ + 2 <= options_.max_steps)
      extrapolate();
    return {};
  }

  /// Keeps the extrapolated fit only if it is better, at once or after one step.
  void extrapolate() {
    const Extrapolation path(older_, old_, fit_);
    slowness_ = std::max(0.8 * slowness_, std::min(0.5 * path.length(), 1000.0));
    double length = std::min(path.length(), longest_);
    std::optional<Statistics> ahead;
    while (length > kShortestLength && !(ahead = path.at(length))) length /= 2;
    if (!ahead) return;
    Fit trial;
    trial.mixture = fit_.mixture;
    trial.statistics = std::move(*ahead);
    plain_steps_ = 0;
    for (int attempt = 0; attempt < 2; ++attempt) {
      m_step(objective_, trial.statistics, trial.mixture);
      e_step(rows_, objective_, trial);
      if (likelihood(trial) > likelihood(fit_) && (trial.is_admissible || !fit_.is_admissible)) {
        replace_fit(std::move(trial));
        note();
        ++steps_;
        longest_ = std::max(longest_, kLengthFactor * length);
        return;
      }
    }
    longest_ = std::max(2.0, length / kLengthFactor);
  }

  const RowSet& rows_;
  const Objective& objective_;
  Fit& fit_;
  const IterateOptions& options_;
  Index steps_ = 0;

  Statistics older_, old_;
  int plain_steps_ = 0;  ///< In a row.
  double last_gain_ = 0;
  /// An extrapolation hides the slow direction from the next few gains, so its pace is kept here.
  double slowness_ = 1;
  double longest_ = 4;
  bool is_monotone_ = true;

  Fit best_;
  Index since_best_ = 0;
};

}  // namespace

void record(const RowSet& rows, Fit& fit, Stage stage) {
  fit.history.push_back(
      {std::ssize(fit.history) + 1, stage, fit.k(), fit.statistics.log_likelihood / rows.weight()});
  rows.runtime().report(fit.history.back());
}

Status iterate(const RowSet& rows, const Objective& objective, Fit& fit,
               const IterateOptions& options) {
  return Loop(rows, objective, fit, options).run();
}

}  // namespace mixscout
