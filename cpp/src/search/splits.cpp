#include <algorithm>

#include "fit/seeding.hpp"
#include "model/mixture_density.hpp"
#include "model/spread.hpp"
#include "prepare/cuts.hpp"
#include "search/moves.hpp"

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

void take_steps(const Problem& problem, Fit& fit, int count) {
  for (int step = 0; step < count; ++step) {
    problem.maximise(fit.statistics, fit.mixture);
    problem.expect(fit);
  }
}

/// Fits two components to the parent's rows from each cut, and goes on with the best.
std::optional<Split> best_split(const Problem& whole, const Mixture& mixture, Index parent,
                                Table members, const std::vector<Labels>& cuts) {
  // All labelled rows are of the parent's class, which both parts take for now.
  members.labels = members.labels.cwiseMin(0);
  const Problem local(whole, members);
  const Vector pivot = mixture.means.row(parent);
  const auto start = [&](Index k, const Labels& sides) {
    Fit fit;
    fit.mixture.family = mixture.family;
    fit.mixture.model = mixture.model;
    if (members.labels.size() > 0) fit.mixture.classes = Labels::Zero(k);
    fit.statistics = local.starting_statistics(fit.mixture, k, sides, pivot);
    return fit;
  };
  const double least = whole.setting().min_size(mixture.model, whole.n_rows());
  const auto is_viable = [&](const Fit& fit) {
    return fit.is_sound && std::min(fit.statistics.components[0].mass,
                                    fit.statistics.components[1].mass) >= least - 0.5;
  };
  Fit best;
  for (const Labels& sides : cuts) {
    Fit fit = start(2, sides);
    take_steps(local, fit, 2);
    if (is_viable(fit) && fit.beats(best)) best = std::move(fit);
  }
  if (best.k() == 0) return {};
  Fit one = start(1, {});
  take_steps(local, one, whole.setting().profile().has_missing ? 4 : 1);
  Fit further = best;
  take_steps(local, further, 4);
  if (is_viable(further)) best = std::move(further);
  return Split{parent, best.statistics.components[0], best.statistics.components[1],
               best.statistics.log_likelihood - one.statistics.log_likelihood};
}

}  // namespace

std::vector<Split> propose_splits(const Problem& problem, const Matrix& points, const Fit& fit,
                                  Random& random) {
  const std::vector<std::vector<Index>> members = draw_members(problem, fit, random.key());
  std::vector<std::optional<Split>> found(fit.k());
  problem.runtime().parallel_for(fit.k(), [&](Index j) {
    Table rows = problem.table()->subset(members[j]);
    const std::vector<Labels> cuts =
        cuts_of(problem.setting(), fit.mixture, j,
                {take_rows(points, members[j]), rows.weights, {}, false});
    if (!cuts.empty()) found[j] = best_split(problem, fit.mixture, j, std::move(rows), cuts);
  });
  std::vector<Split> splits;
  for (std::optional<Split>& split : found) {
    if (split) splits.push_back(std::move(*split));
  }
  std::ranges::stable_sort(splits, std::greater{}, &Split::gain);
  return splits;
}

}  // namespace mixscout
