#include "search/moves.hpp"

#include <algorithm>

#include "em/m_step.hpp"

namespace mixscout {
namespace {

/// The part with more labelled rows stays in the class, and that nearer a known mean keeps it.
bool does_added_part_stay(const Mixture& mixture, const Split& split) {
  if (split.parent >= std::ssize(mixture.known) || mixture.known[split.parent].mean.size() == 0)
    return split.added.labelled_mass > split.remainder.labelled_mass;
  const auto distance = [&](const Moments& part) {
    return (part.mean - mixture.known[split.parent].mean)
        .cwiseAbs2()
        .cwiseQuotient(component_variances(mixture, split.parent))
        .sum();
  };
  return distance(split.added) < distance(split.remainder);
}

}  // namespace

Fit after_moves(const Plan& plan, const RowSet& rows, const Fit& fit, std::span<const Split> splits,
                std::span<const Merge> merges, const EStep& step) {
  Fit moved;
  moved.history = fit.history;
  moved.mixture = plan.blank(fit.mixture.model);
  moved.statistics = fit.statistics;
  std::vector<Moments>& components = moved.statistics.components;
  Labels classes = Labels::Constant(fit.k() + std::ssize(splits), kNoLabel);
  classes.head(fit.mixture.classes.size()) = fit.mixture.classes;

  for (Split split : splits) {
    if (split.parent != Split::kNoParent) {
      const double factor =
          components[split.parent].mass / (split.remainder.mass + split.added.mass);
      split.remainder *= factor;
      split.added *= factor;
      if (does_added_part_stay(fit.mixture, split)) std::swap(split.added, split.remainder);
      // The other part is of the class too if it has labelled rows.
      if (split.added.labelled_mass >= 0.5) classes[std::ssize(components)] = classes[split.parent];
      components[split.parent] = std::move(split.remainder);
    }
    components.push_back(std::move(split.added));
  }
  std::vector<Index> absorbed;
  for (const Merge& merge : merges) {
    components[merge.kept] += components[merge.absorbed];
    classes[merge.kept] = std::max(classes[merge.kept], classes[merge.absorbed]);
    absorbed.push_back(merge.absorbed);
  }
  if (fit.mixture.classes.size() > 0) moved.mixture.classes = classes;
  std::ranges::sort(absorbed);
  remove_components(moved, absorbed);
  m_step(plan.objective, moved.statistics, moved.mixture);
  e_step(rows, plan.objective, moved, step);
  return moved;
}

}  // namespace mixscout
