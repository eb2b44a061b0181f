#include <algorithm>

#include "base/covariance.hpp"
#include "data/cuts.hpp"
#include "em/iterate.hpp"
#include "search/moves.hpp"

namespace mixscout {
namespace {

/// The rows of each component. They are drawn, not given to the likeliest, so that each set is a
/// sample of its component with no tail cut off.
std::vector<std::vector<Index>> draw_members(const Plan& plan, const RowSet& rows, const Fit& fit,
                                             std::uint64_t key) {
  const Index n = rows.table()->rows();
  Labels labels(n);
  Mask outliers(n);
  e_step(rows, plan.objective, fit.mixture,
         {.assignment = Assignment::drawn,
          .draw_key = key,
          .order = MomentOrder::none,
          .outputs = {.labels = labels.data(), .outliers = outliers.data()}});
  std::vector<std::vector<Index>> members(fit.k());
  for (Index row = 0; row < n; ++row) {
    if (!outliers[row] && labels[row] != kNoLabel) members[labels[row]].push_back(row);
  }
  return members;
}

std::vector<Labels> cuts_of(const Plan& plan, const Mixture& mixture, Index parent, Table points) {
  if (plan.profile().has_missing) {
    const Matrix centre = embedded_means(mixture, plan.scales()).row(parent);
    points.values =
        points.values.array().isNaN().select(centre.replicate(points.rows(), 1), points.values);
  }
  if (!is_elliptical(mixture)) {
    const Index d = points.values.cols();
    return candidate_cuts(points, Vector::Ones(d),
                          Vector::Constant(d, plan.search.splits.embedded_floor),
                          {.whitened = false});
  }
  const Vector& units = plan.profile().scale;
  return candidate_cuts(
      points, Covariance(pooled_covariance(mixture)).variances().cwiseSqrt().cwiseQuotient(units),
      plan.profile().rounding.cwiseQuotient(units.cwiseAbs2()),
      {.whitened = !mixture.model.is_diagonal(),
       .radial = mixture.model.volume == Constraint::variable});
}

/// Fits of one or two components to rows of one parent.
class LocalFits {
 public:
  LocalFits(const Objective& local, RowSet members, const Mixture& mixture, Index parent)
      : objective_(local),
        rows_(std::move(members)),
        blank_(without_components(mixture)),
        pivot_(mixture.means.row(parent)) {}

  /// Empty sides mean one component.
  [[nodiscard]] Fit from(const Labels& sides, Index steps) const {
    const Index k = sides.size() > 0 ? 2 : 1;
    Fit fit;
    fit.mixture = blank_;
    if (rows_.table()->labels.size() > 0) fit.mixture.classes = Labels::Zero(k);
    fit.statistics = starting_e_step(rows_.with_start_labels(sides), objective_, fit.mixture,
                                     pivot_.replicate(k, 1));
    return continued(std::move(fit), steps);
  }

  /// The statistics may be those of other rows.
  [[nodiscard]] Fit continued(Fit fit, Index steps) const {
    iterate(rows_, objective_, fit, {.max_steps = steps, .stage = std::nullopt});
    return fit;
  }

 private:
  const Objective& objective_;
  RowSet rows_;
  Mixture blank_;
  Matrix pivot_;
};

/// Tries each cut on some of the parent's rows, and goes on with the best on all of them.
std::optional<Split> best_split(const Plan& plan, const RowSet& rows, const Mixture& mixture,
                                Index parent, Table members, const Matrix& points) {
  const SearchOptions::Splits& options = plan.search.splits;
  // All labelled rows are of the parent's class, which both parts take for now.
  members.labels = members.labels.cwiseMin(0);
  const Index most = options.rows + (options.rows_per_column * mixture.n_columns());
  const Table some = members.thinned(most);
  const double least = least_mass(rows, plan.objective, mixture) - 0.5;
  const auto is_viable = [](const Fit& fit, double least_part) {
    return fit.is_admissible && std::min(fit.statistics.components[0].mass,
                                         fit.statistics.components[1].mass) >= least_part;
  };
  const Objective local = plan.objective.local();
  const LocalFits on_some(local, rows.part(some), mixture, parent);
  Fit best;
  for (const Labels& sides :
       cuts_of(plan, mixture, parent, Table{points, members.weights, {}, false}.thinned(most))) {
    Fit fit = on_some.from(sides, options.trial_steps);
    if (is_viable(fit, least * some.weights.sum() / members.weights.sum()) && fit.beats(best))
      best = std::move(fit);
  }
  if (best.k() == 0) return {};
  const LocalFits on_all(local, rows.part(members), mixture, parent);
  const bool is_thinned = some.rows() < members.rows();
  Fit further = on_all.continued(is_thinned ? on_some.continued(best, options.trial_steps) : best,
                                 options.final_steps);
  if (is_viable(further, least)) {
    best = std::move(further);
  } else if (is_thinned) {
    return {};
  }
  const Fit one = on_all.from({}, plan.profile().has_missing ? options.steps_with_gaps : 1);
  return Split{parent, best.statistics.components[0], best.statistics.components[1],
               best.statistics.log_likelihood - one.statistics.log_likelihood};
}

/// The local fits give the parent a covariance of its own, but under a shared one it has none, and
/// gains more. This is the gain if no row changes sides.
double gain_under_shared(const Split& split, const Matrix& whitener, double total) {
  const double mass = split.remainder.mass + split.added.mass;
  const double share = split.added.mass / mass;
  const Matrix gap = (split.added.mean - split.remainder.mean).transpose();
  const double between = mass * share * (1 - share) * Factor(whitener).apply(gap).squaredNorm();
  return (0.5 * total * std::log1p(between / total)) +
         (mass * ((share * std::log(share)) + ((1 - share) * std::log1p(-share))));
}

}  // namespace

std::vector<Split> propose_splits(const Plan& plan, const RowSet& rows, const Matrix& points,
                                  const Fit& fit, Random& random) {
  const std::vector<std::vector<Index>> members = draw_members(plan, rows, fit, random.key());
  std::vector<std::optional<Split>> found(fit.k());
  rows.runtime().parallel_for(fit.k(), [&](Index j) {
    if (members[j].size() < 2) return;
    found[j] = best_split(plan, rows, fit.mixture, j, rows.table()->subset(members[j]),
                          take_rows(points, members[j]));
  });
  std::vector<Split> splits;
  for (std::optional<Split>& split : found) {
    if (split) splits.push_back(std::move(*split));
  }
  if (is_elliptical(fit.mixture) && fit.mixture.model.is_shared()) {
    const Matrix whitener = Covariance(fit.mixture.covariances[0]).whitener();
    for (Split& split : splits)
      split.gain = std::max(split.gain, gain_under_shared(split, whitener, rows.weight()));
  }
  std::ranges::stable_sort(splits, std::greater{}, &Split::gain);
  return splits;
}

}  // namespace mixscout
