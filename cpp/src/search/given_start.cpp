#include "search/given_start.hpp"

#include <algorithm>

#include "base/covariance.hpp"
#include "em/m_step.hpp"
#include "model/known.hpp"
#include "search/seeding.hpp"

namespace mixscout {
namespace {

/// A matrix from fewer rows than this for each column is a poor start.
constexpr Index kRowsPerColumn = 5;

/// For the book's rule: as many as the rows can fill twice over.
Index starting_k(const Plan& plan, const RowSet& rows, CovarianceModel model) {
  if (plan.is_k_given || plan.options.max_components) return plan.most_k;
  const double affordable =
      rows.weight() / (2 * least_mass(rows, plan.objective, plan.blank(model)));
  return std::clamp(static_cast<Index>(std::min<double>(plan.search.seeds.n_for_book, affordable)),
                    plan.least_k, plan.most_k);
}

/// The working sample without the rows that the objective would set aside if each given mean, and
/// the centre of the data, had a component as wide as the data. They would blow up a first
/// covariance.
Table without_far_rows(const Plan& plan, const Matrix& means) {
  const Table& table = plan.prepared->table;
  if (plan.objective.outlier_log_widths.size() == 0) return table;
  const Matrix points = embedded(plan.family, table.values, plan.scales());
  const Matrix centres = embedded(plan.family, means, plan.scales());
  const auto is_near = [&](const auto& gap) {
    return gap.array().isNaN().select(0, gap).norm() < outlier_radius(plan.profile().d());
  };
  std::vector<Index> kept = first_indices(table.rows());
  std::erase_if(kept, [&](Index row) {
    return !is_near(points.row(row)) &&
           std::ranges::none_of(centres.rowwise(), [&](const auto& centre) {
             return is_near(points.row(row) - centre);
           });
  });
  // With no means given, rows enough for a component need their seed.
  const Table near = table.subset(kept);
  const bool are_few = table.weights.sum() - near.weights.sum() < plan.search.seeds.most_far_rows;
  return near.rows() >= plan.least_k && (means.size() > 0 || are_few) ? near : table;
}

Mixture seeded_mixture(const Plan& plan, const RowSet& rows, CovarianceModel model, Index k,
                       const Matrix& means, Random& random) {
  const MixtureOptions& options = plan.options;
  Fit fit;
  if (options.seeding == Seeding::given || options.seeding == Seeding::uniform) {
    // Equal responsibilities would stay equal for ever without a draw, unless labels part them.
    const bool draws = options.algorithm == Algorithm::sem ||
                       (options.seeding == Seeding::uniform && k > plan.n_classes);
    fit.mixture = plan.blank(model, k);
    fit.statistics = starting_statistics(plan, rows, fit.mixture, k,
                                         draws ? std::optional(random.key()) : std::nullopt);
    if (draws && plan.objective.criterion == Criterion::none && options.start.n_components() == 0) {
      remove_components(fit, undersized(rows, plan.objective, fit.mixture, fit.statistics));
    }
  } else {
    // Rows go to the nearest given mean, so that the other parameters belong with it.
    const Table table = without_far_rows(plan, means);
    const RowSet sample(table, *plan.prepared, rows.runtime());
    const Matrix free_means = means.bottomRows(std::max<Index>(0, means.rows() - plan.n_classes));
    fit = Seeder(plan, sample)
              .seed(model, k, means.size() > 0 ? Seeding::automatic : options.seeding, random,
                    free_means);
  }
  // A class with too few rows starts with the columns' own variances.
  for (Moments& moments : fit.statistics.components) {
    if (moments.mass >= 2 || moments.scatter.size() == 0) continue;
    moments.mass = std::max(moments.mass, 1e-3);
    if (!model.is_shared())
      add_to_diagonal(moments.scatter, moments.mass * plan.profile().scale.cwiseAbs2());
  }
  m_step(plan.objective, fit.statistics, fit.mixture);
  return std::move(fit.mixture);
}

/// The parameters that belong with the given means. If the working sample has too few rows for the
/// model's matrices, it gives a diagonal mixture, which then divides all the rows.
Mixture mixture_around(const Plan& plan, const RowSet& rows, CovarianceModel model, Index k,
                       const Matrix& means, Random& random) {
  const Table& table = plan.prepared->table;
  const Index needed = kRowsPerColumn * plan.profile().d() * (model.is_shared() ? 1 : k);
  if (means.size() == 0 || model.is_diagonal() || model.has_factors() || table.is_complete ||
      table.rows() >= needed)
    return seeded_mixture(plan, rows, model, k, means, random);
  Mixture mixture = seeded_mixture(plan, rows, CovarianceModel::parse("EEI"), k, means, random);
  const Statistics statistics = e_step(
      rows, plan.objective, mixture, {.assignment = Assignment::hard, .order = MomentOrder::full});
  mixture.model = model;
  mixture.covariances.clear();
  m_step(plan.objective, statistics, mixture);
  return mixture;
}

Mixture continued(const Plan& plan, const Mixture& earlier, CovarianceModel model) {
  Mixture mixture = refitted(restricted(earlier, plan.profile().map.kept),
                             plan.blank(model, earlier.n_components()));
  if (mixture.noise) {
    mixture.noise->weight = earlier.noise ? earlier.noise->weight : kStartingNoiseWeight;
  }
  mixture.weights *= (1 - (mixture.noise ? mixture.noise->weight : 0)) / mixture.weights.sum();
  return mixture;
}

Mixture assembled(const Plan& plan, const RowSet& rows, CovarianceModel model, Random& random) {
  const Start& start = plan.options.start;
  const ColumnMap& map = plan.profile().map;
  const Index k = starting_k(plan, rows, model);
  const Matrix means = map.drop(start.means);

  const bool is_whole = start.weights.size() > 0 && means.size() > 0 &&
                        (!has_covariances(plan.family) || !start.precisions.empty());
  Mixture mixture =
      is_whole ? plan.blank(model, k) : mixture_around(plan, rows, model, k, means, random);
  if (is_whole && mixture.noise) mixture.noise->weight = kStartingNoiseWeight;
  if (start.weights.size() > 0) {
    mixture.weights = (mixture.equal_weights ? Vector(Vector::Ones(k)) : start.weights);
    mixture.weights *= (1 - (mixture.noise ? mixture.noise->weight : 0)) / mixture.weights.sum();
  }
  if (means.size() > 0) {
    mixture.means.resize(k, means.cols());
    for (Index j = 0; j < k; ++j)
      place_component(mixture, j, {1, 0, means.row(j), {}}, plan.objective.prior.floor);
  }
  if (start.precisions.empty()) return mixture;
  // An M step on the given covariances brings them into the model, if they are not in it already.
  std::vector<Moments> given;
  given.reserve(k);
  for (Index j = 0; j < k; ++j)
    given.push_back(
        {1, 0, {}, Covariance(Covariance(start.precisions[j]).inverse()).restricted(map.kept)});
  mixture.covariances =
      estimate_covariances(model, given, {.floor = Vector::Zero(plan.profile().d())}, {});
  return mixture;
}

}  // namespace

Mixture starting_mixture(const Plan& plan, const RowSet& rows, CovarianceModel model,
                         Random& random) {
  const std::optional<Mixture>& earlier = plan.options.start.mixture;
  Mixture mixture =
      earlier ? continued(plan, *earlier, model) : assembled(plan, rows, model, random);
  impose_known(mixture);
  return mixture;
}

}  // namespace mixscout
