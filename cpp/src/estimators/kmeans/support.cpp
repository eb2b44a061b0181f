#include "estimators/kmeans/support.hpp"

#include <algorithm>
#include <cmath>

#include "base/covariance.hpp"
#include "data/column_facts.hpp"

namespace mixscout::kmeans {
namespace {

constexpr double kAmpleRowsPerEntry = 10;
/// A column keeps this share of its variance, times the chance that two rows tie in it.
constexpr double kKeptShare = 0.3;
/// The deviation of a point mass that holds nearly all the rows. The others then lie at most about
/// two deviations from it.
constexpr double kWidthInReaches = 0.5;

/// For each column, the value that most of the weight has, if any does (Boyer and Moore's vote).
Vector majority_candidates(const Table& table) {
  Vector candidates = Vector::Zero(table.values.cols());
  Vector leads = candidates;
  for (Index row = 0; row < table.rows(); ++row) {
    for (Index a = 0; a < leads.size(); ++a) {
      const double value = table.values(row, a);
      const double lead =
          leads[a] + (value == candidates[a] ? table.weights[row] : -table.weights[row]);
      candidates[a] = lead < 0 ? value : candidates[a];
      leads[a] = std::abs(lead);
    }
  }
  return candidates;
}

/// How far nine tenths of the other rows reach beyond the nearest of them. A class across an empty
/// gap has next to no reach.
double reach_of_others(const Table& table, Index column, double usual) {
  std::vector<double> distances;
  for (const double value : table.values.col(column)) {
    if (value != usual) distances.push_back(std::abs(value - usual));
  }
  const auto far = distances.begin() + (9 * (std::ssize(distances) - 1) / 10);
  std::ranges::nth_element(distances, far);
  return *far - std::ranges::min(distances);
}

}  // namespace

bool are_ample(double n_rows, Index n_columns) {
  const auto d = static_cast<double>(n_columns);
  return n_rows >= kAmpleRowsPerEntry * d * (d + 1) / 2;
}

// Both are in twice the log-likelihood of a row. On the sample each entry gains 1 by chance.
double gain_over_price(const Clusters& whole, const Clusters& diagonal, Index n_sampled,
                       double n_rows) {
  const auto d = static_cast<double>(whole.centres.cols());
  const double each = (1 / static_cast<double>(n_sampled)) + ((std::log(n_rows) - 1) / n_rows);
  return d * std::log(diagonal.inertia / whole.inertia) / (each * d * (d - 1) / 2);
}

void widen_point_masses(const Table& table, Profile& profile) {
  const Vector usual = majority_candidates(table);
  const Vector n_others =
      table.weights.transpose() *
      ((table.values.rowwise() - usual.transpose()).array() != 0).cast<double>().matrix();
  const double total = table.weights.sum();
  for (Index a = 0; a < profile.d(); ++a) {
    const double lead = 1 - (2 * n_others[a] / total);
    if (lead <= 0 || n_others[a] == 0) continue;
    const double variance =
        lead * std::pow(kWidthInReaches * reach_of_others(table, a, usual[a]), 2);
    if (variance <= profile.rounding[a]) continue;
    profile.scale[a] = std::sqrt(std::pow(profile.scale[a], 2) + variance - profile.rounding[a]);
    profile.rounding[a] = variance;
  }
}

double log_volume_with_ties(const Clusters& clusters, const Table& table, const Profile& profile) {
  Matrix within = clusters.inertia / static_cast<double>(profile.d()) *
                  Factor(Factor(clusters.factors[0]).inverse()).squared();
  for (Index a = 0; a < profile.d(); ++a) {
    if (profile.steps[a] == 0) continue;
    const ColumnFacts facts = facts_of(table, a, profile.minimum[a], profile.maximum[a]);
    const Vector squares = (table.values.col(a).array() - facts.centre).square();
    within(a, a) += kKeptShare * facts.collision * table.weights.dot(squares);
  }
  return Covariance(within).log_determinant();
}

}  // namespace mixscout::kmeans
