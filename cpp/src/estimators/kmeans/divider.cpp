#include "estimators/kmeans/divider.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/covariance.hpp"
#include "base/indexing.hpp"
#include "data/cuts.hpp"
#include "estimators/kmeans/requests.hpp"
#include "estimators/kmeans/support.hpp"

namespace mixscout::kmeans {
namespace {

/// A trial split only has to show whether it is a good one.
constexpr Schedule kTrial{.max_iter = 30, .tol = 1e-3, .inner_iter = 1, .report_scale = {}};

/// Ward's criterion: the cost, under a fixed metric, that joining two groups adds.
double ward_weight(double mass, double other_mass) {
  return mass * other_mass / std::max(mass + other_mass, 1e-300);
}

/// The two ends of the rows under this metric: the farthest from the mean, and from that one.
Matrix far_ends(const Table& members, const Vector& mean, const Matrix& factor) {
  const Matrix z = Factor(factor).apply(members.values.rowwise() - mean.transpose());
  Index first = 0;
  Index second = 0;
  z.rowwise().squaredNorm().maxCoeff(&first);
  (z.rowwise() - z.row(first)).rowwise().squaredNorm().maxCoeff(&second);
  return take_rows(members.values, {first, second});
}

}  // namespace

Divider::Divider(const Table& table, const Objective& objective, const Vector& scale,
                 Runtime& runtime)
    : table_(table), objective_(objective), scale_(scale), runtime_(runtime) {
  const Matrix first_row = table.values.topRows(1);
  const Matrix shift = table.weights.transpose() * (table.values.rowwise() - first_row.row(0));
  const Matrix mean = first_row + (shift / table.weights.sum());
  const Labels labels = Labels::Zero(table.rows());
  parts_.push_back({{first_indices(table.rows()),
                     moments_of(table, labels, mean, order_of(objective), runtime)[0]},
                    {}});
}

std::vector<Divider::Part> Divider::parts_of(const Table& members, const std::vector<Index>& rows,
                                             const Clusters& clusters) const {
  const Labels labels = labels_of(members, objective_, clusters, runtime_);
  std::vector<Part> parts;
  for (Moments& moments :
       moments_of(members, labels, clusters.centres, order_of(objective_), runtime_)) {
    parts.push_back({{}, std::move(moments)});
  }
  for (Index i = 0; i < labels.size(); ++i) parts[labels[i]].rows.push_back(rows[i]);
  return parts;
}

void Divider::adopt(const Clusters& clusters) {
  std::ranges::move(parts_, std::back_inserter(remembered_));
  parts_.clear();
  for (Part& part : parts_of(table_, first_indices(table_.rows()), clusters)) {
    const auto known = std::ranges::find_if(remembered_, [&](const Entry& entry) {
      return entry.is_explored && entry.rows == part.rows;
    });
    parts_.push_back(known != remembered_.end() ? *known : Entry{std::move(part), {}});
  }
  remembered_.clear();
}

Clusters Divider::clusters() const {
  Groups groups{Vector(size()), Matrix(size(), table_.values.cols()), {parts_[0].moments.scatter}};
  for (Index j = 0; j < size(); ++j) {
    groups.masses[j] = parts_[j].moments.mass;
    groups.centres.row(j) = parts_[j].moments.mean;
    if (j > 0) groups.spreads[0] += parts_[j].moments.scatter;
  }
  return best_clusters(objective_, groups);
}

std::vector<Divider::Part> Divider::best_halves(Index j, const Matrix& factor) const {
  const Part& part = parts_[j];
  if (part.rows.size() < 2) return {};
  const Table members = table_.subset(part.rows);
  Moments others{.mass = 0, .mean = {}, .scatter = 0 * part.moments.scatter};
  for (const Part& other : parts_) {
    if (&other == &part) continue;
    others.mass += other.moments.mass;
    others.scatter += other.moments.scatter;
  }

  // Cuts that depend on the axes would keep an affine map from leaving the partition as it is.
  const bool uses_axes = objective_.is_diagonal() || is_wide(table_.rows(), table_.values.cols());
  const Matrix ruler =
      uses_axes && !objective_.is_diagonal() ? Matrix(scale_.cwiseInverse()) : factor;
  std::vector<Clusters> starts{{far_ends(members, part.moments.mean, ruler), {ruler}}};
  const Matrix pivots = part.moments.mean.transpose().replicate(2, 1);
  for (const Labels& sides : candidate_cuts(members, scale_, objective_.rounding,
                                            {.whitened = !uses_axes, .scaled = uses_axes})) {
    Groups groups = groups_of(moments_of(members, sides, pivots, order_of(objective_), runtime_));
    groups.spreads[0] += others.scatter;
    groups.masses[0] += others.mass;
    starts.push_back(best_clusters(objective_, groups));
  }
  std::vector<Run> runs;
  Rows rows(members, runtime_);
  for (Clusters& start : starts) {
    Run run(std::move(start));
    iterate(rows, objective_, kTrial, run, others);
    if (runs.empty() || run.inertia() < runs.back().inertia() * (1 - 1e-9))
      runs.push_back(std::move(run));
  }
  std::vector<Part> halves = parts_of(members, part.rows, runs.back().clusters);
  if (halves[0].rows.empty() || halves[1].rows.empty()) halves.clear();
  return halves;
}

bool Divider::split(Index rank) {
  const Matrix factor = clusters().factors[0];
  std::vector<Index> unknown;
  for (Index j = 0; j < size(); ++j) {
    if (!std::exchange(parts_[j].is_explored, true)) unknown.push_back(j);
  }
  runtime_.parallel_for(
      std::ssize(unknown),
      [&](Index i) { parts_[unknown[i]].halves = best_halves(unknown[i], factor); },
      table_.values.size() > 4096);

  std::vector<std::pair<double, Index>> losses;
  for (Index j = 0; j < size(); ++j) {
    const std::vector<Part>& halves = parts_[j].halves;
    if (halves.empty()) continue;
    const Moments& a = halves[0].moments;
    const Moments& b = halves[1].moments;
    const double apart = Factor(factor).apply((a.mean - b.mean).transpose()).squaredNorm();
    losses.emplace_back(-ward_weight(a.mass, b.mass) * apart, j);
  }
  if (rank >= std::ssize(losses)) return false;
  std::ranges::nth_element(losses, losses.begin() + rank);
  const auto chosen = parts_.begin() + losses[rank].second;
  remembered_.push_back(std::move(*chosen));
  parts_.erase(chosen);
  for (const Part& half : remembered_.back().halves) parts_.push_back({half, {}});
  return true;
}

void Divider::merge() {
  const Clusters now = clusters();
  const Matrix z = Factor(now.factors[0]).apply(now.centres.rowwise() - now.centres.row(0));
  double least = std::numeric_limits<double>::infinity();
  std::pair<Index, Index> pair{0, 1};
  for (Index a = 0; a < size() - 2; ++a) {
    for (Index b = a + 1; b < size(); ++b) {
      const double loss = ward_weight(parts_[a].moments.mass, parts_[b].moments.mass) *
                          (z.row(a) - z.row(b)).squaredNorm();
      if (loss < least) {
        least = loss;
        pair = {a, b};
      }
    }
  }
  const auto [a, b] = pair;
  Entry joined{{{}, parts_[a].moments}, {}};
  joined.moments += parts_[b].moments;
  std::ranges::merge(parts_[a].rows, parts_[b].rows, std::back_inserter(joined.rows));
  remembered_.push_back(std::exchange(parts_[a], std::move(joined)));
  remembered_.push_back(std::move(parts_[b]));
  parts_.erase(parts_.begin() + b);
}

}  // namespace mixscout::kmeans
