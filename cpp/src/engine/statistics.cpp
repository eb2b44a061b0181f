#include "mixscout/statistics.hpp"

#include "base/covariance.hpp"
#include "base/require.hpp"

namespace mixscout {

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
