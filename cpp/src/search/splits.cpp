#include <algorithm>

#include "base/spread.hpp"
#include "data/cuts.hpp"
#include "model/mixture_density.hpp"
#include "search/moves.hpp"
#include "search/seeding.hpp"

namespace mixscout {
namespace {

/// The rows of each component. They are drawn, not given to the likeliest, so that each set is a
/// sample of its component with no tail cut off.
std::vector<std::vector<Index>> draw_members(const Problem& problem, const Fit& fit,
                                             std::uint64_t key) {
  const Index n = problem.table()->rows();
  PassRequest request = problem.request(fit.mixture, Assignment::drawn);
  request.order = MomentOrder::none;
  request.draw_key = key;
  Labels labels(n);
  Mask outliers(n);
  (void)problem.ask(request, {.labels = labels.data(), .outliers = outliers.data()});
  std::vector<std::vector<Index>> members(fit.k());
  for (Index row = 0; row < n; ++row) {
    if (!outliers[row] && labels[row] != kNoLabel) members[labels[row]].push_back(row);
  }
  return members;
}

std::vector<Labels> cuts_of(const Setting& setting, const Mixture& mixture, Index parent,
                            Table points) {
  const Matrix centre = stabilised_values(setting, mixture.means.row(parent));
  if (setting.profile().has_missing) {
    points.values =
        points.values.array().isNaN().select(centre.replicate(points.rows(), 1), points.values);
  }
  const Index d = mixture.n_columns();
  if (mixture.family != Family::gaussian) {
    return candidate_cuts(points, Vector::Ones(d), Vector::Constant(d, 0.01), {.whitened = false});
  }
  const Vector& units = setting.profile().scale;
  return candidate_cuts(points,
                        diagonal_of(pooled_covariance(mixture)).cwiseSqrt().cwiseQuotient(units),
                        setting.profile().rounding.cwiseQuotient(units.cwiseAbs2()),
                        {.whitened = !mixture.model.is_diagonal(),
                         .radial = mixture.model.volume == Constraint::variable});
}

/// Fits of one or two components to rows of one parent.
class LocalFits {
 public:
  LocalFits(const Problem& whole, const Mixture& mixture, Index parent, const Table& members)
      : local_(whole, members),
        pivot_(mixture.means.row(parent)),
        has_labels_(members.labels.size() > 0) {
    blank_.family = mixture.family;
    blank_.model = mixture.model;
  }

  /// Empty sides mean one component.
  [[nodiscard]] Fit from(const Labels& sides, int steps) const {
    const Index k = sides.size() > 0 ? 2 : 1;
    Fit fit;
    fit.mixture = blank_;
    if (has_labels_) fit.mixture.classes = Labels::Zero(k);
    fit.statistics = local_.starting_statistics(fit.mixture, k, sides, pivot_);
    return continued(std::move(fit), steps);
  }

  /// The statistics may be those of other rows.
  [[nodiscard]] Fit continued(Fit fit, int steps) const {
    for (int step = 0; step < steps; ++step) {
      local_.maximise(fit.statistics, fit.mixture);
      local_.expect(fit);
    }
    return fit;
  }

 private:
  Problem local_;
  Mixture blank_;
  Vector pivot_;
  bool has_labels_;
};

/// Tries each cut on some of the parent's rows, and goes on with the best on all of them.
std::optional<Split> best_split(const Problem& whole, const Mixture& mixture, Index parent,
                                Table members, const Matrix& points) {
  const Setting& setting = whole.setting();
  // All labelled rows are of the parent's class, which both parts take for now.
  members.labels = members.labels.cwiseMin(0);
  const Index most = 384 + (24 * mixture.n_columns());
  const Table some = members.thinned(most);
  const double least = setting.min_size(mixture.model, whole.n_rows()) - 0.5;
  const auto is_viable = [](const Fit& fit, double least_mass) {
    return fit.is_sound && std::min(fit.statistics.components[0].mass,
                                    fit.statistics.components[1].mass) >= least_mass;
  };
  const LocalFits on_some(whole, mixture, parent, some);
  Fit best;
  for (const Labels& sides :
       cuts_of(setting, mixture, parent, Table{points, members.weights, {}, false}.thinned(most))) {
    Fit fit = on_some.from(sides, 2);
    if (is_viable(fit, least * some.weights.sum() / members.weights.sum()) && fit.beats(best))
      best = std::move(fit);
  }
  if (best.k() == 0) return {};
  const LocalFits on_all(whole, mixture, parent, members);
  const bool is_thinned = some.rows() < members.rows();
  Fit further = on_all.continued(is_thinned ? on_some.continued(best, 2) : best, 3);
  if (is_viable(further, least)) {
    best = std::move(further);
  } else if (is_thinned) {
    return {};
  }
  const Fit one = on_all.from({}, setting.profile().has_missing ? 4 : 1);
  return Split{parent, best.statistics.components[0], best.statistics.components[1],
               best.statistics.log_likelihood - one.statistics.log_likelihood};
}

}  // namespace

std::vector<Split> propose_splits(const Problem& problem, const Matrix& points, const Fit& fit,
                                  Random& random) {
  const std::vector<std::vector<Index>> members = draw_members(problem, fit, random.key());
  std::vector<std::optional<Split>> found(fit.k());
  problem.runtime().parallel_for(fit.k(), [&](Index j) {
    if (members[j].size() < 2) return;
    found[j] = best_split(problem, fit.mixture, j, problem.table()->subset(members[j]),
                          take_rows(points, members[j]));
  });
  std::vector<Split> splits;
  for (std::optional<Split>& split : found) {
    if (split) splits.push_back(std::move(*split));
  }
  std::ranges::stable_sort(splits, std::greater{}, &Split::gain);
  return splits;
}

}  // namespace mixscout
