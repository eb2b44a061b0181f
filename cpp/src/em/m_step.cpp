#include "em/m_step.hpp"

#include <algorithm>

#include "model/known.hpp"

namespace mixscout {
namespace {

/// Keeps an empty component's weight above zero, as scikit-learn does.
constexpr double kLeastMass = 2.2e-15;

/// The moments, with those of starved components made up from their old parameters.
std::vector<Moments> with_starved_kept(std::vector<Moments> components, const Mixture& old,
                                       double starved_mass) {
  // A change of covariance model drops the old covariances.
  const bool has_old = old.n_components() == std::ssize(components) &&
                       has_covariances(old) != old.covariances.empty();
  for (Index j = 0; j < std::ssize(components); ++j) {
    Moments& moments = components[j];
    if (moments.mass > starved_mass) continue;
    moments.mass = std::max(moments.mass, kLeastMass);
    if (!has_old) continue;
    const double labelled_mass = moments.labelled_mass;
    moments = implied_moments(old, j, moments.mass, moment_order(old));
    moments.labelled_mass = labelled_mass;
  }
  return components;
}

/// For each component, the sum of `values` over the components of its class.
Vector class_totals(const Labels& classes, const Vector& values) {
  Vector totals = values;
  for (Index j = 0; j < classes.size(); ++j) {
    if (classes[j] != kNoLabel) totals[j] = (classes.array() == classes[j]).select(values, 0).sum();
  }
  return totals;
}

Vector labelled_masses(const Statistics& statistics) {
  Vector masses(std::ssize(statistics.components));
  for (Index j = 0; j < masses.size(); ++j) masses[j] = statistics.components[j].labelled_mass;
  return masses;
}

/// The components of one class keep their shares of it.
void take_proportions_from_unlabelled(const Statistics& statistics, Mixture& mixture) {
  if (mixture.equal_weights) return;
  Vector unlabelled = -labelled_masses(statistics);
  for (Index j = 0; j < unlabelled.size(); ++j) unlabelled[j] += statistics.components[j].mass;
  // Half a row keeps alive a class that no unlabelled row belongs to.
  const Vector masses = class_totals(mixture.classes, unlabelled)
                            .cwiseMax(0.5)
                            .cwiseProduct(mixture.weights.cwiseQuotient(
                                class_totals(mixture.classes, mixture.weights)));
  const double total = masses.sum() + (mixture.noise ? statistics.background_mass : 0);
  mixture.weights = masses / total;
  if (mixture.noise) mixture.noise->weight = statistics.background_mass / total;
}

}  // namespace

void m_step(const Objective& objective, const Statistics& statistics, Mixture& mixture,
            double starved_mass) {
  starved_mass = std::max(starved_mass, kLeastMass);
  std::span<const Moments> components = statistics.components;
  std::vector<Moments> mended;
  if (!mixture.known.empty() || std::ranges::any_of(components, [&](const Moments& moments) {
        return moments.mass <= starved_mass;
      })) {
    mended = with_starved_kept(statistics.components, mixture, starved_mass);
    centre_on_known_means(mixture.known, mended);
    components = mended;
  }
  const Index k = std::ssize(components);
  mixture.weights.resize(k);

  for (Index j = 0; j < k; ++j) mixture.weights[j] = components[j].mass;
  const double mass = mixture.weights.sum();
  // Noise that has died out can still grow back from this floor.
  const double noise_mass = mixture.noise ? std::max(statistics.background_mass, 1e-12 * mass) : 0;
  if (mixture.equal_weights) mixture.weights.setConstant(mass / static_cast<double>(k));
  mixture.weights /= mass + noise_mass;
  if (mixture.noise) mixture.noise->weight = noise_mass / (mass + noise_mass);
  estimate_components(components, objective.prior, mixture);
  if (objective.proportions_from_unlabelled) take_proportions_from_unlabelled(statistics, mixture);
  impose_known(mixture);
}

double label_log_likelihood(const Statistics& statistics, const Mixture& mixture) {
  return labelled_masses(statistics)
      .dot(class_totals(mixture.classes, mixture.weights).array().max(1e-300).log().matrix());
}

}  // namespace mixscout
