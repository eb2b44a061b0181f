#include <algorithm>
#include <cmath>
#include <set>

#include "base/covariance.hpp"
#include "search/moves.hpp"

namespace mixscout {
namespace {

/// The means, in a space where Euclidean distance measures overlap.
Matrix whitened_means(const Plan& plan, const Mixture& mixture) {
  if (!is_elliptical(mixture)) return embedded_means(mixture, plan.scales());
  const Matrix whitener = Covariance(pooled_covariance(mixture)).whitener();
  const Matrix centred = mixture.means.rowwise() - plan.profile().centre.transpose();
  return Factor(whitener).apply(centred);
}

std::set<std::pair<Index, Index>> neighbouring_pairs(const Matrix& means, const Mixture& mixture,
                                                     Index n_neighbours) {
  const Labels& classes = mixture.classes;
  std::set<std::pair<Index, Index>> pairs;
  std::vector<std::pair<double, Index>> others;
  for (Index a = 0; a < means.rows(); ++a) {
    others.clear();
    for (Index b = 0; b < means.rows(); ++b) {
      const bool conflict = classes.size() > 0 && std::min(classes[a], classes[b]) != kNoLabel &&
                            classes[a] != classes[b];
      const bool are_known = std::max(a, b) < std::ssize(mixture.known);
      if (a != b && !conflict && !are_known)
        others.emplace_back((means.row(a) - means.row(b)).squaredNorm(), b);
    }
    const Index count = std::min(n_neighbours, std::ssize(others));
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

std::vector<Merge> propose_merges(const Plan& plan, const Fit& fit) {
  const Mixture& mixture = fit.mixture;

  const Matrix whitened = whitened_means(plan, mixture);
  const bool is_shared = is_elliptical(mixture) && mixture.model.is_shared();
  // Moments of unit mass, with the regularised covariances.
  std::vector<Moments> units;
  Vector fitness(fit.k());
  for (Index j = 0; j < fit.k() && !is_shared; ++j) {
    units.push_back(implied_moments(mixture, j, 1, moment_order(mixture)));
    fitness[j] = own_log_density(mixture, units[j]);
  }
  double total = 0;
  for (const Moments& moments : fit.statistics.components) total += moments.mass;
  std::vector<Merge> merges;
  for (const auto& [a, b] : neighbouring_pairs(whitened, mixture, plan.search.moves.n_neighbours)) {
    const double mass = fit.statistics.components[a].mass + fit.statistics.components[b].mass;
    const double share =
        std::clamp(fit.statistics.components[a].mass / std::max(mass, 1e-300), 1e-12, 1 - 1e-12);
    double misfit = 0;
    if (is_shared) {
      // The gap is shared out over all the rows, as their one covariance widens.
      const double part = std::max(mass / total, 1e-12);
      misfit = 0.5 / part *
               std::log1p(part * share * (1 - share) *
                          (whitened.row(a) - whitened.row(b)).squaredNorm());
    } else {
      Moments both = units[a], other = units[b];
      both *= share;
      both += other *= 1 - share;
      misfit = (share * fitness[a]) + ((1 - share) * fitness[b]) - own_log_density(mixture, both);
    }
    merges.push_back({a, b, mass * loss_per_row(misfit, share)});
  }
  std::ranges::stable_sort(merges, {}, &Merge::loss);
  return merges;
}

std::vector<Merge> disjoint_merges(const std::vector<Merge>& merges, Index most, double most_loss) {
  std::vector<Merge> chosen;
  for (const Merge& merge : merges) {
    if (std::ssize(chosen) >= most || merge.loss >= most_loss) break;
    if (std::ranges::none_of(chosen, [&](const Merge& other) {
          return other.involves(merge.kept) || other.involves(merge.absorbed);
        })) {
      chosen.push_back(merge);
    }
  }
  return chosen;
}

}  // namespace mixscout
