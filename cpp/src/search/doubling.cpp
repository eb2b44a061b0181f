#include "search/doubling.hpp"

#include <algorithm>
#include <numeric>

#include "base/covariance.hpp"
#include "base/eigensystem.hpp"
#include "data/seeds.hpp"
#include "em/iterate.hpp"
#include "engine/compiled_pass.hpp"
#include "mixscout/limits.hpp"

namespace mixscout {
namespace {

/// Minus the squared distance from each query to the nearest of the points. Dot products find that
/// point, and its distance is then measured directly, which keeps the digits.
Vector nearness(const Matrix& queries, const Matrix& points, Runtime& runtime) {
  PassSpec request;
  request.assignment = Assignment::nearest;
  request.order = MomentOrder::none;
  Density& density = request.density;
  density.form = DensityForm::linear;
  Vector best = Vector::Constant(queries.rows(), -std::numeric_limits<double>::infinity());
  Labels nearest(queries.rows());
  for (Index first = 0; first < points.rows(); first += kMaxComponents) {
    density.factors = density.centres =
        points.middleRows(first, std::min(kMaxComponents, points.rows() - first));
    density.offsets = -0.5 * density.centres.rowwise().squaredNorm();
    run_pass(queries, request, runtime, {.labels = nearest.data()});
    for (Index row = 0; row < queries.rows(); ++row)
      best[row] = std::max(best[row],
                           -(queries.row(row) - density.centres.row(nearest[row])).squaredNorm());
  }
  return best;
}

/// The projection on the columns with next to no ties, since ties would look like clumps.
Matrix continuous_columns(const Plan& plan) {
  const Profile& profile = plan.profile();
  std::vector<Index> columns = first_indices(profile.d());
  std::erase_if(columns, [&](Index a) {
    return profile.rounding[a] > plan.search.doubling.most_rounding * std::pow(profile.scale[a], 2);
  });
  return take_columns(Matrix::Identity(profile.d(), profile.d()), columns);
}

/// The directions in which the points are flatter than a normal law, as evenly spread groups are.
/// Noise in the others would hide the groups from any distance. For whitened points z in m
/// dimensions the eigenvalues of the mean of (|z|^2 - m - 2) (z z' - I) - 2 I are excess kurtoses
/// (Cardoso, 1989).
Matrix flat_directions(Matrix points, double most_kurtosis) {
  const auto n = static_cast<double>(points.rows());
  points.rowwise() -= points.colwise().mean().eval();
  const Matrix whitener = Covariance(Matrix(points.transpose() * points / n)).whitener();
  points = Factor(whitener).apply(points);
  const Vector excess =
      points.rowwise().squaredNorm().array() - static_cast<double>(points.cols() + 2);
  Matrix moments = points.transpose() * (excess / n).asDiagonal() * points;
  moments.diagonal().array() -= excess.mean() + 2;
  const Eigensystem system = eigensystem(moments);
  std::vector<Index> flat = first_indices(points.cols());
  std::erase_if(flat, [&](Index a) { return !(system.values[a] < most_kurtosis); });
  Matrix axes = take_columns(system.vectors, flat);
  // Fixed-point steps on the subspace's own kurtosis, as in FastICA, cut the noise that leaks in.
  for (int step = 0; step < 2 && !flat.empty(); ++step) {
    const Matrix projected = points * axes;
    axes = (points.transpose() * (projected.rowwise().squaredNorm().asDiagonal() * projected) / n) -
           (static_cast<double>(axes.cols() + 2) * axes);
    const Matrix normaliser = Covariance(Matrix(axes.transpose() * axes)).whitener();
    axes = Factor(normaliser).apply(axes);
  }
  return Factor(whitener).dense().transpose() * axes;
}

/// The same among the columns themselves.
std::vector<Index> flat_columns(const Matrix& points, double most_kurtosis) {
  const Matrix squares = (points.rowwise() - points.colwise().mean()).cwiseAbs2();
  const Vector kurtoses =
      squares.cwiseAbs2().colwise().mean().cwiseQuotient(squares.colwise().mean().cwiseAbs2());
  std::vector<Index> flat = first_indices(points.cols());
  std::erase_if(flat, [&](Index a) { return !(kurtoses[a] - 3 < most_kurtosis); });
  return flat;
}

class Doubling {
 public:
  Doubling(const Plan& plan, const RowSet& rows, bool are_overlapping, Random& random)
      : plan_(plan),
        options_(plan.search.doubling),
        rows_(rows),
        are_overlapping_(are_overlapping),
        random_(random) {}

  /// At most so many evenly spaced rows, embedded, less those that have gaps.
  [[nodiscard]] Table complete_points(Index most) const {
    Table points = rows_.table()->thinned(most);
    points.values = embedded(plan_.family, points.values, plan_.scales());
    if (!plan_.profile().has_missing) return points;
    std::vector<Index> complete = first_indices(points.rows());
    std::erase_if(complete, [&](Index row) { return points.values.row(row).hasNaN(); });
    return points.subset(complete);
  }

  /// Looks for clumps by distances in this projection. `rough_points` are complete_points().
  /// `is_even` says that the rows are flat in every column, as groups that pave a region are.
  std::optional<Clumps> in(const Matrix& space, const Mixture& mixture, const Table& rough_points,
                           Index most_k, bool is_even = false) {
    Clumps clumps{mixture.n_components(), space};
    const bool is_paved = is_even && are_overlapping_;
    const bool is_suspect =
        is_paved || (mixture.n_components() >= options_.suspect_k && are_overlapping_);
    if (!is_suspect && clumping(rough_points, clumps.projection, mixture, options_.rough_queries) <
                           options_.rough_clumping)
      return {};
    const Table points = complete_points(options_.points);
    const double least = is_paved ? std::midpoint(0.5, options_.clumping) : options_.clumping;
    if (clumping(points, clumps.projection, mixture, options_.queries) < least) return {};
    for (clumps.k = std::max(clumps.k, plan_.search.seeds.n_simple); !rows_.runtime().stopped();) {
      clumps.k = std::min(2 * clumps.k, most_k);
      if (clumps.k == most_k) return clumps;
      Fit fit = seeded_in(plan_, rows_, clumps, random_);
      iterate(rows_, plan_.objective, fit, {.max_steps = options_.em_steps});
      clumps.projection = whitened(space, fit.mixture);
      if (clumping(points, clumps.projection, fit.mixture, options_.queries) > options_.clumping)
        continue;
      // The pooled covariance hides an axis along which every component still spans two groups.
      if (clumping(points, space, fit.mixture, options_.queries) < options_.clumping) return clumps;
      clumps.projection = space;
    }
    return {};
  }

  /// The projection on the same space in which the pooled covariance is the identity.
  [[nodiscard]] Matrix whitened(const Matrix& space, const Mixture& mixture) const {
    const Matrix map = plan_.profile().scale.cwiseInverse().asDiagonal() * space;
    const Matrix pooled = map.transpose() * Covariance(pooled_covariance(mixture)).dense() * map;
    const Matrix whitener = Covariance(pooled).whitener();
    return Factor(whitener).apply(space);
  }

 private:
  /// After Hopkins and Skellam (1954): the chance that a draw from the mixture lies further from
  /// its nearest row than another row does. It is 1/2 if the mixture is right.
  double clumping(const Table& points, const Matrix& projection, const Mixture& mixture,
                  Index n_queries) {
    // Queries are evenly spaced in weight, so that they follow the same law as the draws.
    const double spacing = points.weights.sum() / static_cast<double>(n_queries);
    std::vector<Index> queries, others;
    double due = spacing * random_.uniform();
    for (Index row = 0; row < points.rows(); ++row) {
      due -= points.weights[row];
      (due < 0 ? queries : others).push_back(row);
      due -= spacing * std::min(0.0, std::floor(due / spacing));
    }
    Control alone;
    alone.n_threads = 1;
    const Matrix draws = sample(invertible(mixture), n_queries, random_.key(), alone).values;
    const Index n_real = std::ssize(queries);
    Matrix both(n_real + n_queries, draws.cols());
    both << take_rows(points.values, queries), embedded(plan_.family, draws, plan_.scales());
    const auto project = [&](const Matrix& rows) -> Matrix {
      return (rows * projection).cwiseMin(1e50).cwiseMax(-1e50);
    };
    const Vector near =
        nearness(project(both), project(take_rows(points.values, others)), rows_.runtime());
    Index n_further = 0;
    for (const double own : near.head(n_real))
      n_further += (near.tail(n_queries).array() < own).count();
    return static_cast<double>(n_further) /
           static_cast<double>(n_queries * std::max<Index>(n_real, 1));
  }

  const Plan& plan_;
  const SearchOptions::Doubling& options_;
  const RowSet& rows_;
  bool are_overlapping_;
  Random& random_;
};

}  // namespace

std::optional<Clumps> find_clumps(const Plan& plan, const RowSet& rows, const Fit& fit,
                                  Random& random) {
  const Mixture& mixture = fit.mixture;
  const SearchOptions::Doubling& options = plan.search.doubling;
  const Index most_k =
      std::min(plan.most_k, static_cast<Index>(rows.weight() / plan.search.seeds.rows_each));
  if (!is_elliptical(mixture) || plan.n_classes > 0 || !mixture.known.empty() ||
      most_k <= plan.search.seeds.n_simple || rows.table()->rows() < options.least_rows ||
      plan.profile().d() > options.most_columns || rows.runtime().stopped())
    return {};
  double mass = 0;
  for (const Moments& moments : fit.statistics.components) mass += moments.mass;
  Doubling doubling(plan, rows, fit.statistics.uncertainty > options.suspect_uncertainty * mass,
                    random);
  const Table points = doubling.complete_points(options.rough_points);
  const Matrix columns = continuous_columns(plan);
  if (2 * points.rows() < options.least_rows || columns.cols() == 0) return {};
  const Matrix continuous = points.values * columns;
  Matrix flat = columns * flat_directions(continuous, options.flat_kurtosis);
  // Those directions let in some noise, and columns do not.
  const std::vector<Index> axes = flat_columns(continuous, options.flat_kurtosis);
  if (std::ssize(axes) >= flat.cols()) flat = take_columns(columns, axes);
  const Matrix all = doubling.whitened(columns, mixture);
  const bool is_many = mixture.n_components() > plan.search.seeds.n_simple;
  // Among groups in many dimensions a direction or two can be flat by chance, and would mislead.
  const bool is_doubtful = is_many && flat.cols() <= 2;
  if (is_doubtful) {
    if (auto clumps = doubling.in(all, mixture, points, most_k)) return clumps;
  }
  if (flat.cols() > 0) {
    // Components may lie along lines of groups, and their own metric would then hide the gaps.
    const Matrix projected = points.values * flat;
    const Vector deviations = (projected.rowwise() - projected.colwise().mean()).colwise().norm();
    if (auto clumps = doubling.in(flat * deviations.cwiseInverse().asDiagonal(), mixture, points,
                                  most_k, flat.cols() == columns.cols()))
      return clumps;
  }
  if (!is_doubtful) {
    if (auto clumps = doubling.in(all, mixture, points, most_k)) return clumps;
  }
  // Among so many components, a wide one that covers several groups is too small a part of the rows
  // for the test. Seeds with one covariance leave none so wide.
  if (!is_many || mixture.model.is_shared()) return {};
  return Clumps{mixture.n_components(), all};
}

Fit seeded_in(const Plan& plan, const RowSet& rows, const Clumps& clumps, Random& random) {
  const Matrix points = embedded(plan.family, rows.table()->values, plan.scales());
  const Seeds seeds = choose_seeds(points.array().isNaN().select(0, points) * clumps.projection,
                                   rows.table()->weights, clumps.k, random);
  const bool is_diagonal = std::ranges::all_of(plan.models, &CovarianceModel::is_diagonal);
  Fit fit;
  fit.mixture = plan.blank(CovarianceModel::parse(is_diagonal ? "EEI" : "EEE"));
  fit.statistics = starting_statistics(plan, rows.with_start_labels(seeds.nearest), fit.mixture,
                                       seeds.centres.rows());
  return fit;
}

}  // namespace mixscout
