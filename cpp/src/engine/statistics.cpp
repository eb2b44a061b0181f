#include "mixscout/statistics.hpp"

#include "base/covariance.hpp"
#include "base/low_rank.hpp"
#include "base/require.hpp"

namespace mixscout {
namespace {

/// The scatter times the probes: exact for its own, and otherwise as far as its sketch tells.
Matrix scatter_times(const Moments& moments, const Matrix& probes) {
  if (moments.probes.size() == 0) return moments.scatter.col(0).asDiagonal() * probes;
  if (moments.probes.cols() == probes.cols() && moments.probes == probes) return moments.products;
  // What the approximation leaves is taken to be diagonal, but for the probes, along which it is 0.
  const Matrix basis = nystrom_basis(moments.probes, moments.products);
  const Matrix root = product(moments.products, basis);
  const Matrix dual = product(moments.probes, basis);
  const Vector left = (moments.scatter.col(0) - root.rowwise().squaredNorm()).cwiseMax(0);
  const Matrix along = inner_products(root, probes);
  const Matrix rest = left.asDiagonal() * (probes - product(dual, along));
  return rest + product(root, along - inner_products(dual, rest));
}

}  // namespace

// Chan's formula: the scatters add, plus the scatter of the two means.
Moments& Moments::operator+=(const Moments& other) {
  if (other.mass == 0) return *this;
  if (mass == 0) return *this = other;
  require(mean.size() == other.mean.size() && scatter.rows() == other.scatter.rows() &&
              scatter.cols() == other.scatter.cols(),
          "the moments differ in shape");
  const Vector gap = other.mean - mean;
  const double weight = mass * mean_weight;
  const double other_weight = other.mass * other.mean_weight;
  const double share = other_weight > 0 ? other_weight / (weight + other_weight) : 0;
  // In a stream the later probes are the better ones.
  if (const Matrix& kept = other.probes.size() > 0 ? other.probes : probes; kept.size() > 0) {
    products = scatter_times(*this, kept) + scatter_times(other, kept) +
               (weight * share * gap).lazyProduct(inner_products(gap, kept));
    probes = kept;
  }
  if (scatter.size() > 0) add_scatter(scatter, other.scatter, weight * share, gap);
  mean += share * gap;
  mass += other.mass;
  labelled_mass += other.labelled_mass;
  mean_weight += other.mass / mass * (other.mean_weight - mean_weight);
  if (averages.size() == other.averages.size()) {
    averages += other.mass / mass * (other.averages - averages);
  } else if (averages.size() == 0) {
    averages = other.averages;
  }
  return *this;
}

Moments& Moments::operator*=(double factor) {
  mass *= factor;
  labelled_mass *= factor;
  scatter *= factor;
  products *= factor;
  return *this;
}

Statistics& Statistics::operator+=(const Statistics& other) {
  if (components.empty()) {
    components = other.components;
  } else {
    require(other.components.empty() || other.components.size() == components.size(),
            "the statistics differ in their number of components");
    for (std::size_t j = 0; j < other.components.size(); ++j) components[j] += other.components[j];
  }
  background_mass += other.background_mass;
  log_likelihood += other.log_likelihood;
  uncertainty += other.uncertainty;
  least_likely += other.least_likely;
  return *this;
}

}  // namespace mixscout
