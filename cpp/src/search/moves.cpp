#include "search/moves.hpp"

#include <algorithm>

#include "em/m_step.hpp"

namespace mixscout {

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
      // The part with more labelled rows stays in the class. The other does only if it has some.
      if (split.added.labelled_mass > split.remainder.labelled_mass)
        std::swap(split.added, split.remainder);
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
