// The subspace is that of a factor analysis of all the rows, by subspace iteration from a random
// start (Halko, Martinsson and Tropp, 2011). Groups that differ in many columns show there. Those
// that differ in one column correlate nothing, so columns that look like two groups are added.
#include "estimators/wide/subspace.hpp"

#include <algorithm>
#include <cmath>

#include "base/low_rank.hpp"
#include "data/cuts.hpp"
#include "em/iterate.hpp"
#include "estimators/wide/discriminants.hpp"
#include "model/factors.hpp"
#include "model/projector.hpp"

namespace mixscout {
namespace {

/// The sample of data that is held elsewhere has so many cells.
constexpr Index kSampledCells = Index{1} << 24;
/// The factors that are tried first, and if nearly all of those stand out.
constexpr Index kFewFactors = 16, kMostFactors = 32;
constexpr Index kSteps = 3;
/// A factor stands out if it gains this many times what the strongest would gain in pure noise.
constexpr double kOverChance = 1.25;
/// So many more are taken, which hold what the noise has hidden from the others.
constexpr Index kSpareFactors = 2;
constexpr Index kMostLoneColumns = 8;
constexpr Index kBlockRows = 128;

Table sample_if_elsewhere(const Plan& plan, const Data& data, Runtime& runtime) {
  if (data.source == nullptr || plan.prepared->table.is_complete) return {};
  return plan.prepared->resample(data, kSampledCells / data.columns(), runtime);
}

RowSet rows_at_hand(const Plan& plan, const Data& data, const Table& sample, Runtime& runtime) {
  const Prepared& prepared = *plan.prepared;
  if (prepared.table.is_complete) return {prepared.table, prepared, runtime};
  if (sample.rows() > 0) return {sample, prepared, runtime};
  return {data, prepared, runtime};
}

/// The working sample in units of the columns' scales, with gaps at 0 and far values pulled in.
Matrix tamed_rows(const Plan& plan) {
  constexpr double kFarthest = 6;
  Matrix points = embedded(plan.family, plan.prepared->table.values, plan.scales());
  points = points.array().isNaN().select(0, points.cwiseMin(kFarthest).cwiseMax(-kFarthest));
  return points;
}

/// The share of the working sample's cells that are observed.
double observed_share(const Plan& plan) {
  const Matrix& values = plan.prepared->table.values;
  return 1 -
         (static_cast<double>(values.array().isNaN().count()) / static_cast<double>(values.size()));
}

/// The number of factors that stand out. In pure noise the greatest eigenvalue is
/// (1 + sqrt(d / n))^2, and a factor of eigenvalue e lowers the log determinant by e - 1 - log e.
Index n_standing_out(const Matrix& covariance, double n_rows) {
  const double edge = std::pow(1 + std::sqrt(static_cast<double>(covariance.rows()) / n_rows), 2);
  const double least = kOverChance * (edge - 1 - std::log(edge));
  const Vector logs = log_determinants_by_rank(covariance);
  Index count = 0;
  while (count + 1 < logs.size() && logs[count] - logs[count + 1] > least) ++count;
  return count;
}

struct Analysis {
  Mixture mixture;
  Index rank = 0;  ///< Of the factors that are worth keeping.
};

/// One component with the tails of a t law, so that a far row counts no more than a few others.
Analysis factor_analysis(const Plan& plan, const RowsAtHand& hand) {
  const Profile& profile = plan.profile();
  const Index d = profile.d();
  const Vector weights = hand.weights();
  const double n_rows =
      std::min(hand.rows().weight(), static_cast<double>((weights.array() > 0).count()));
  const Index most =
      std::clamp<Index>(std::min(d / 2, static_cast<Index>(n_rows / 4)), 1, kMostFactors);
  const Objective objective{
      .prior = {.floor = kOwnShare * profile.scale.cwiseAbs2(), .automatic = true}};
  Fit fit;
  fit.mixture = robust_component(profile.centre, profile.scale.cwiseAbs2());
  for (Index rank = std::min(kFewFactors, most);; rank = most) {
    fit.mixture = with_factors(plan, std::move(fit.mixture), {.n_factors = rank});
    for (Index step = 0; step < kSteps && (step == 0 || !hand.rows().runtime().stopped()); ++step)
      m_step(objective, e_step(hand.rows(), objective, fit.mixture), fit.mixture);
    const Index wanted =
        n_standing_out(fit.mixture.covariances[0], n_rows * observed_share(plan)) + kSpareFactors;
    if (wanted <= rank || rank == most || hand.rows().runtime().stopped())
      return {std::move(fit.mixture), std::min(wanted, rank)};
  }
}

/// The columns that are flatter than a uniform law beyond chance, and that the factors leave mostly
/// unexplained; the flattest first.
std::vector<Index> lone_columns(const Plan& plan, const Matrix& covariance) {
  // Kurtosis less squared skewness is 1.8 for a uniform law, with a standard error of 1.15 /
  // sqrt(n).
  const Table& table = plan.prepared->table;
  const double most = 1.8 - (4 * 1.15 / std::sqrt(static_cast<double>(table.rows())));
  const Vector shares = table.weights / table.weights.sum();
  const Vector variances = LowRank(covariance).variances();
  const Profile& profile = plan.profile();
  std::vector<std::pair<float, Index>> found;
  for (Index a = 0; a < profile.d(); ++a) {
    poll_this_call();
    if (covariance(a, 0) < 0.5 * variances[a]) continue;
    const Vector values = (table.values.col(a).array() - profile.centre[a]) / profile.scale[a];
    const Vector seen = values.array().isNaN().select(0, shares);
    Vector centred = values.array().isNaN().select(0, values);
    centred.array() -= centred.dot(seen) / seen.sum();
    const double variance = (centred.cwiseAbs2().dot(seen) / seen.sum()) +
                            (profile.rounding[a] / std::pow(profile.scale[a], 2));
    const double shape = bimodalities(centred, seen / seen.sum(), Vector{{variance}})[0];
    if (shape < most) found.emplace_back(shape, a);
  }
  std::ranges::sort(found);
  std::vector<Index> columns;
  for (Index i = 0; i < std::min(kMostLoneColumns, std::ssize(found)); ++i)
    columns.push_back(found[i].second);
  return columns;
}

/// d x m: takes a centred row to its factors, and to the lone columns.
Matrix axes_of(const Plan& plan, const Analysis& analysis) {
  const Matrix& covariance = analysis.mixture.covariances[0];
  const std::vector<Index> lone = lone_columns(plan, covariance);
  Matrix axes = Matrix::Zero(covariance.rows(), analysis.rank + std::ssize(lone));
  axes.leftCols(analysis.rank) =
      LowRank(covariance).inverse().projection.topRows(analysis.rank).transpose();
  for (Index i = 0; i < std::ssize(lone); ++i)
    axes(lone[i], analysis.rank + i) = 1 / plan.profile().scale[lone[i]];
  return axes;
}

}  // namespace

RowsAtHand::RowsAtHand(const Plan& plan, const Data& data, Runtime& runtime)
    : sample_(sample_if_elsewhere(plan, data, runtime)),
      rows_(rows_at_hand(plan, data, sample_, runtime)),
      columns_(rows_.table() != nullptr ? first_indices(plan.profile().d())
                                        : plan.profile().map.kept) {}

Matrix RowsAtHand::block(Index first, Index count) const {
  const Samples& all = samples();
  Matrix values(count, std::ssize(columns_));
  for (Index row = 0; row < count; ++row) {
    for (Index a = 0; a < values.cols(); ++a) values(row, a) = all(first + row, columns_[a]);
  }
  return values;
}

Vector RowsAtHand::weights() const {
  return Vector::NullaryExpr(samples().rows, [&](Index row) { return samples().weight(row); });
}

void RowsAtHand::shrink_if_stopped(const Plan& plan) {
  if (!rows_.runtime().stopped()) return;
  rows_ = {plan.prepared->table, *plan.prepared, rows_.runtime()};
  columns_ = first_indices(plan.profile().d());
}

Mixture with_factors(const Plan& plan, Mixture mixture, CovarianceModel model) {
  constexpr double kWeak = 1e-4;
  const Index known = mixture.model.n_factors;
  const Matrix points = tamed_rows(plan);
  Random random(derive(~plan.options.seed, 3 + known));
  Matrix mixing(points.rows(), model.n_factors - known);
  for (double& entry : mixing.reshaped()) entry = random.uniform() - 0.5;
  const Matrix directions = inner_products(points, mixing).colwise().normalized();
  for (Matrix& covariance : mixture.covariances) {
    const Vector noise = covariance.col(0);
    Matrix loadings(noise.size(), model.n_factors);
    loadings << covariance.middleCols(1, known),
        kWeak * noise.cwiseSqrt().asDiagonal() * directions;
    covariance = LowRank::stored(noise, loadings);
  }
  mixture.model = model;
  return mixture;
}

Subspace subspace_of(const Plan& plan, RowsAtHand& hand) {
  hand.shrink_if_stopped(plan);
  Analysis analysis = factor_analysis(plan, hand);
  hand.shrink_if_stopped(plan);
  const Samples& samples = hand.samples();
  Matrix axes = axes_of(plan, analysis);
  Table points{{}, hand.weights(), {}, true};
  Discriminants classes{Matrix(axes.rows(), 0), Matrix(samples.rows, 0)};
  if (plan.n_classes > 0) {
    points.labels = Eigen::Map<const Labels>(samples.labels.data(), samples.rows);
    const Index room = std::min(kMaxNarrowColumns, axes.rows()) - axes.cols();
    classes = discriminants_of(hand, analysis.mixture, plan.n_classes, std::max<Index>(room, 0));
  }
  axes.conservativeResize(Eigen::NoChange, axes.cols() + classes.axes.cols());
  axes.rightCols(classes.axes.cols()) = classes.axes;

  Projection projection{std::move(analysis.mixture), std::move(axes)};
  const Index d = plan.profile().d();
  const Projector projector(projection, d);
  const double least_observed = 0.5 * observed_share(plan) * static_cast<double>(d);
  points.values.resize(samples.rows, projector.n_axes());
  hand.rows().runtime().parallel_for((samples.rows + kBlockRows - 1) / kBlockRows, [&](Index i) {
    const Index first = i * kBlockRows;
    const Index count = std::min(kBlockRows, samples.rows - first);
    Matrix block = hand.block(first, count);
    for (Index row = 0; row < count && plan.profile().has_missing; ++row) {
      const auto observed = static_cast<double>((!block.row(row).array().isNaN()).count());
      const bool is_labelled = plan.n_classes > 0 && points.labels[first + row] != kNoLabel;
      if (observed < least_observed && !is_labelled) points.weights[first + row] = 0;
    }
    points.values.middleRows(first, count) = projector(std::move(block));
  });
  points.values.rightCols(classes.axes.cols()) +=
      classes.corrections.cwiseMin(1e50).cwiseMax(-1e50);
  return {std::move(projection), std::move(points)};
}

}  // namespace mixscout
