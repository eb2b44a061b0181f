#include "em/iterate.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/spread.hpp"
#include "model/mixture_density.hpp"

namespace mixscout {
namespace {

/// Squared extrapolation (Varadhan and Roland, 2008) of three successive statistics. An M step
/// follows, so the result obeys every constraint of the model.
class Extrapolation {
 public:
  Extrapolation(const Statistics& first, const Statistics& second, const Fit& third)
      : first_(first), second_(second), third_(third.statistics) {
    double velocity = 0;
    double curvature = 0;
    for (Index j = 0; j < third.k(); ++j) {
      const Moments &a = first_.components[j], &b = second_.components[j],
                    &c = third_.components[j];
      const double mass = std::max(c.mass, 1e-3);
      const Vector scale =
          mass *
          diagonal_of(rules_of(third.mixture.family).covariance(third.mixture, j)).cwiseInverse();
      velocity += (std::pow(b.mass - a.mass, 2) / mass) + (b.mean - a.mean).cwiseAbs2().dot(scale);
      curvature += (std::pow(c.mass - (2 * b.mass) + a.mass, 2) / mass) +
                   (c.mean - (2 * b.mean) + a.mean).cwiseAbs2().dot(scale);
    }
    length_ = curvature > 0 ? std::sqrt(velocity / curvature) : 1;
  }

  /// About the number of plain steps in which the distance to the limit falls by a factor e.
  [[nodiscard]] double length() const { return length_; }

  /// Nothing if a mass or a variance would not be positive.
  [[nodiscard]] std::optional<Statistics> at(double length) const {
    const double u = (1 - length) * (1 - length), v = 2 * length * (1 - length),
                 w = length * length;
    Statistics result = third_;
    result.background_mass = std::max(0.1 * third_.background_mass,
                                      (u * first_.background_mass) + (v * second_.background_mass) +
                                          (w * third_.background_mass));
    for (std::size_t j = 0; j < result.components.size(); ++j) {
      const Moments &a = first_.components[j], &b = second_.components[j],
                    &c = third_.components[j];
      Moments& moments = result.components[j];
      moments.mass = (u * a.mass) + (v * b.mass) + (w * c.mass);
      moments.mean = c.mean + (u * (a.mean - c.mean)) + (v * (b.mean - c.mean));
      moments.scatter = (u * a.scatter) + (v * b.scatter) + (w * c.scatter);
      if (moments.mass < 0.1 * c.mass ||
          (c.scatter.size() > 0 &&
           (diagonal_of(moments.scatter).array() < 0.1 * diagonal_of(c.scatter).array()).any())) {
        return {};
      }
    }
    return result;
  }

 private:
  const Statistics &first_, &second_, &third_;
  double length_;
};

class Climber {
 public:
  Climber(const Problem& problem, Fit& fit, const Climb& rules)
      : problem_(problem), fit_(fit), rules_(rules) {}

  bool run() {
    while (steps_ < rules_.max_steps && !problem_.runtime().stopped()) {
      if (const auto small = problem_.undersized(fit_.mixture, fit_.statistics, rules_.least_k);
          !small.empty()) {
        remove_components(fit_, small);
        step();
        since_leap_ = 0;
        continue;
      }
      const double before = objective(fit_);
      const double score_before = fit_.score;
      step();
      const double gain = objective(fit_) - before;
      // Aitken: gains that fall by a constant rate sum to gain / (1 - rate).
      const double rate = since_leap_ > 1 && last_gain_ != 0 ? std::abs(gain / last_gain_) : 1;
      const double remaining =
          std::abs(gain) * std::max(slowness_, rate < 0.99 ? 1 / (1 - rate) : 100);
      last_gain_ = gain;
      // ICL goes on changing after the likelihood has all but stopped.
      if (remaining < rules_.tolerance &&
          (rules_.stage != Stage::search ||
           std::abs(fit_.score - score_before) < 2 * rules_.tolerance))
        return true;
      if (fit_.score - (2 * std::max({2 * remaining, 8 * gain, 4 * (score_before - fit_.score)})) >
          rules_.bar)
        return false;
      // Regularised steps may settle below the highest likelihood, and would undo leap after leap.
      is_monotone_ = is_monotone_ && gain >= 0;
      if (is_monotone_ && since_leap_ > 1 && rate > 0.4 && steps_ > rules_.plain_steps &&
          steps_ + 2 <= rules_.max_steps)
        leap();
    }
    return false;
  }

 private:
  /// CEM raises the likelihood of the rows in their own classes.
  [[nodiscard]] double objective(const Fit& fit) const {
    return fit.statistics.log_likelihood -
           (rules_.assignment == Assignment::hard ? fit.statistics.uncertainty : 0);
  }

  void step() {
    problem_.maximise(fit_.statistics, fit_.mixture);
    older_ = std::exchange(old_, std::move(fit_.statistics));
    problem_.expect(fit_, rules_.assignment);
    record(problem_, fit_, rules_.stage);
    ++steps_;
    ++since_leap_;
  }

  /// Keeps the extrapolated fit only if it is better, at once or after one step.
  void leap() {
    if (rules_.assignment != Assignment::soft) return;
    const Extrapolation path(older_, old_, fit_);
    slowness_ = std::max(0.8 * slowness_, std::min(0.5 * path.length(), 1000.0));
    double length = std::min(path.length(), longest_);
    std::optional<Statistics> ahead;
    while (length > 1.5 && !(ahead = path.at(length))) length /= 2;
    if (!ahead) return;
    Fit trial;
    trial.mixture = fit_.mixture;
    trial.statistics = std::move(*ahead);
    since_leap_ = 0;
    for (int attempt = 0; attempt < 2; ++attempt) {
      problem_.maximise(trial.statistics, trial.mixture);
      problem_.expect(trial);
      if (objective(trial) > objective(fit_) && (trial.is_sound || !fit_.is_sound)) {
        trial.history = std::move(fit_.history);
        fit_ = std::move(trial);
        record(problem_, fit_, rules_.stage);
        ++steps_;
        longest_ = std::max(longest_, 3 * length);
        return;
      }
    }
    longest_ = std::max(2.0, length / 3);
  }

  const Problem& problem_;
  Fit& fit_;
  const Climb& rules_;
  Statistics older_, old_;
  Index steps_ = 0;
  int since_leap_ = 0;  ///< Plain steps in a row.
  double last_gain_ = 0;
  /// A leap hides the slow direction from the next few gains, so its pace is remembered here.
  double slowness_ = 1;
  double longest_ = 4;
  bool is_monotone_ = true;
};

}  // namespace

void record(const Problem& problem, Fit& fit, Stage stage) {
  fit.history.push_back({std::ssize(fit.history) + 1, stage, fit.k(),
                         fit.statistics.log_likelihood / problem.n_rows()});
  problem.runtime().report(fit.history.back());
}

bool climb(const Problem& problem, Fit& fit, const Climb& rules) {
  return Climber(problem, fit, rules).run();
}

bool wander(const Problem& problem, Fit& fit, const Chain& rules) {
  Fit best;
  Index since_best = 0;
  for (Index step = 0;; ++step) {
    problem.expect(fit, Assignment::drawn, derive(rules.seed, step), rules.size_rule);
    const bool is_last = step == rules.max_steps || problem.runtime().stopped();
    // The start is no iterate of the chain.
    if ((step > 0 || is_last) &&
        (best.k() != fit.k() || fit.statistics.log_likelihood > best.statistics.log_likelihood)) {
      best = {fit.mixture, fit.statistics, fit.score, fit.is_sound, {}};
      since_best = 0;
    }
    if (is_last || ++since_best > rules.patience) break;
    record(problem, fit, Stage::sem);
    if (rules.size_rule) remove_components(fit, problem.undersized(fit.mixture, fit.statistics, 1));
    // A class that cannot be removed sits out a draw that is too small to estimate it.
    problem.maximise(
        fit.statistics, fit.mixture,
        rules.size_rule ? 0 : problem.setting().collapse_size(fit.mixture.model) - 0.5);
  }
  best.history = std::move(fit.history);
  fit = std::move(best);
  return since_best > rules.patience;
}

}  // namespace mixscout
