#include <algorithm>
#include <cmath>
#include <set>

#include "base/spread.hpp"
#include "model/mixture_density.hpp"
#include "search/moves.hpp"
#include "search/seeding.hpp"

namespace mixscout {
namespace {

constexpr Index kNeighbours = 4;

/// The means, in a space where Euclidean distance measures overlap.
Matrix whitened_means(const Setting& setting, const Mixture& mixture) {
  if (mixture.family != Family::gaussian) return stabilised_values(setting, mixture.means);
  const Matrix whitener = inverse_factor(cholesky(pooled_covariance(mixture)));
  const Matrix centred = mixture.means.rowwise() - mixture.means.row(0);
  return is_diagonal(whitener) ? Matrix(centred * whitener.col(0).asDiagonal())
                               : Matrix(centred * whitener.transpose());
}

std::set<std::pair<Index, Index>> neighbouring_pairs(const Matrix& means, const Labels& classes) {
  std::set<std::pair<Index, Index>> pairs;
  std::vector<std::pair<double, Index>> others;
  for (Index a = 0; a < means.rows(); ++a) {
    others.clear();
    for (Index b = 0; b < means.rows(); ++b) {
      const bool conflict = classes.size() > 0 && std::min(classes[a], classes[b]) != kNoLabel &&
                            classes[a] != classes[b];
      if (a != b && !conflict) others.emplace_back((means.row(a) - means.row(b)).squaredNorm(), b);
    }
    const Index count = std::min(kNeighbours, std::ssize(others));
    std::partial_sort(others.begin(), others.begin() + count, others.end());
    for (Index i = 0; i < count; ++i) pairs.insert(std::minmax(a, others[i].second));
  }
  return pairs;
}

/// The log-likelihood that a row loses. `misfit` is what it would lose if its class were known. Far
/// apart, the merge wins back the entropy of the two shares; close together, it loses next to
/// nothing. This blend is within a third of the truth for two equal Gaussians at any distance.
double loss_per_row(double misfit, double share) {
  const double entropy = -(share * std::log(share)) - ((1 - share) * std::log1p(-share));
  return std::sqrt(std::hypot(misfit * misfit, entropy * entropy)) - entropy;
}

}  // namespace

std::vector<Merge> propose_merges(const Problem& problem, const Fit& fit) {
  const Mixture& mixture = fit.mixture;
  const FamilyRules& rules = problem.setting().rules();
  const Matrix whitened = whitened_means(problem.setting(), mixture);
  const bool is_shared = mixture.family == Family::gaussian && mixture.model.is_shared();
  // Moments of unit mass, with the regularised covariances.
  std::vector<Moments> units;
  Vector fitness(fit.k());
  for (Index j = 0; j < fit.k() && !is_shared; ++j) {
    units.push_back({1, 0, mixture.means.row(j), rules.covariance(mixture, j)});
    fitness[j] = rules.fitness(units[j].mean, units[j].scatter);
  }
  std::vector<Merge> merges;
  for (const auto& [a, b] : neighbouring_pairs(whitened, mixture.classes)) {
    const double mass = fit.statistics.components[a].mass + fit.statistics.components[b].mass;
    const double share =
        std::clamp(fit.statistics.components[a].mass / std::max(mass, 1e-300), 1e-12, 1 - 1e-12);
    double misfit = 0;
    if (is_shared) {
      misfit =
          0.5 * std::log1p(share * (1 - share) * (whitened.row(a) - whitened.row(b)).squaredNorm());
    } else {
      Moments both{share, 0, units[a].mean, share * units[a].scatter};
      both += {1 - share, 0, units[b].mean, (1 - share) * units[b].scatter};
      misfit = (share * fitness[a]) + ((1 - share) * fitness[b]) -
               rules.fitness(both.mean, both.scatter);
    }
    merges.push_back({a, b, mass * loss_per_row(misfit, share)});
  }
  std::ranges::stable_sort(merges, {}, &Merge::loss);
  return merges;
}

}  // namespace mixscout
