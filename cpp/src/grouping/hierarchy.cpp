#include "grouping/hierarchy.hpp"

#include <algorithm>

namespace mixscout {
namespace {

constexpr double kDoubtful = 0.7;
constexpr double kClearGap = 10;

void absorb(Components& kept, Components& absorbed) {
  kept.insert(kept.end(), absorbed.begin(), absorbed.end());
  absorbed.clear();
}

}  // namespace

Hierarchy::Hierarchy(const Closeness& closeness, const Mixture& mixture, Index least_groups,
                     Runtime& runtime) {
  const Labels& classes = mixture.classes;
  const Index n_classes = classes.size() > 0 ? classes.maxCoeff() + 1 : 0;
  leaves_.resize(n_classes);
  for (Index j = 0; j < mixture.n_components(); ++j) {
    (n_classes > 0 && classes[j] != kNoLabel ? leaves_[classes[j]] : leaves_.emplace_back())
        .push_back(j);
  }
  for (Index leaf = most_groups() - 1; leaf >= n_classes && most_groups() > least_groups; --leaf) {
    runtime.poll();
    if (closeness.is_background(leaves_[leaf][0])) leaves_.erase(leaves_.begin() + leaf);
  }
  std::vector<Components> groups = leaves_;
  const Index n = most_groups();
  // Entry (later, earlier) for each pair that may join; 0 elsewhere.
  Matrix table = Matrix::Zero(n, n);
  const auto measure = [&](Index earlier, Index later) {
    const bool may_join = later >= n_classes && !groups[earlier].empty() && !groups[later].empty();
    table(later, earlier) =
        may_join ? std::max(1e-300, closeness(groups[earlier], groups[later])) : 0;
  };
  runtime.parallel_for(n, [&](Index later) {
    for (Index earlier = 0; earlier < later; ++earlier) measure(earlier, later);
  });
  for (Join join{}; (join.closeness = table.maxCoeff(&join.absorbed, &join.kept)) > 0;) {
    runtime.poll();
    joins_.push_back(join);
    absorb(groups[join.kept], groups[join.absorbed]);
    for (Index other = 0; other < n; ++other) {
      for (const Index changed : {join.kept, join.absorbed}) {
        if (other != changed) measure(std::min(other, changed), std::max(other, changed));
      }
    }
  }
}

Index Hierarchy::natural_groups() const {
  Index count = most_groups();
  while (closeness_at(count) >= 1) --count;
  // Doubtful joins are made too if they end in groups that are clearly apart: beside such gaps,
  // what they join is mere lumpiness.
  double weakest = 1;
  for (Index fewer = count; closeness_at(fewer) >= kDoubtful; --fewer) {
    weakest = std::min(weakest, closeness_at(fewer));
    if (fewer - 1 > fewest_groups() && closeness_at(fewer - 1) * kClearGap < weakest)
      return fewer - 1;
  }
  return count;
}

std::vector<Components> Hierarchy::groups(Index count) const {
  std::vector<Components> groups = leaves_;
  for (Index step = 0; step < most_groups() - count; ++step)
    absorb(groups[joins_[step].kept], groups[joins_[step].absorbed]);
  std::erase_if(groups, [](const Components& group) { return group.empty(); });
  return groups;
}

double Hierarchy::closeness_at(Index count) const {
  return count > fewest_groups() ? joins_[most_groups() - count].closeness : 0;
}

Grouping grouping_of(const Closeness& closeness, const std::vector<Components>& groups, Index k) {
  Grouping grouping{Labels::Zero(k), Mask::Constant(k, true)};
  for (Index group = 0; group < std::ssize(groups); ++group) {
    for (const Index j : groups[group]) {
      grouping.groups[j] = group;
      grouping.strays[j] = false;
    }
  }
  for (Index j = 0; j < k; ++j) {
    if (!grouping.strays[j]) continue;
    grouping.groups[j] =
        std::ranges::max_element(groups, {},
                                 [&](const Components& group) { return closeness(group, {j}); }) -
        groups.begin();
  }
  return grouping;
}

}  // namespace mixscout
