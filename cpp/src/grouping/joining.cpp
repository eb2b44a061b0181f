#include "grouping/joining.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <queue>
#include <tuple>
#include <utility>

#include "base/indexing.hpp"

namespace mixscout {
namespace {

/// In the order of joins, the log of the affinity counts so much beside that of the valley's ratio.
constexpr double kAffinityWeight = 0.5;
/// A gap of the first depth begins to make lesser valleys look like lumps, and at the second it
/// does so in full. The valleys' ratios are then about 0.2 and 0.01.
constexpr double kClearFrom = 1.2, kClearAt = 3.2;
/// It must have this share of the rows on either side to do so in full.
constexpr double kClearShare = 0.3;

/// A pair of groups, as they were when `clock` joins had been made.
struct Candidate {
  double priority;
  Index a, b, clock;
  bool is_to_nearest = false;               ///< Whether they do not touch.
  std::optional<Link> link = std::nullopt;  ///< Once it has been measured.

  bool operator<(const Candidate& other) const {
    return std::tie(priority, other.a, other.b) < std::tie(other.priority, a, b);
  }
};

/// A link that would join two sets of groups, and the smaller set.
struct Bridge {
  Link link;
  double smaller_share;  ///< Of the mass of the two.
  double smaller_size;
};

class Joiner {
 public:
  Joiner(const Layout& layout, Vector sizes, const JoiningRule& rule, Runtime& runtime)
      : rule_(rule),
        runtime_(runtime),
        separation_(layout, rule),
        masses_(layout.masses()),
        sizes_(std::move(sizes)),
        shared_(separation_.contacts()),
        changed_(layout.k(), 0) {
    for (Index a = 0; a < layout.k(); ++a) groups_.push_back({a});
    for (Index a = 0; a < layout.k(); ++a) offer_neighbours(a, a);
  }

  /// Joins groups while any two are no deeper apart than this.
  void join_to(double depth) {
    for (const Candidate& pair : std::exchange(apart_, {})) queue_.push(pair);
    while (!queue_.empty()) {
      Candidate next = queue_.top();
      queue_.pop();
      if (!is_current(next)) {
        // A group that touches none is paired only with its nearest, which has since grown.
        if (next.is_to_nearest && changed_[next.a] <= next.clock) offer_neighbours(next.a, 0);
      } else if (!next.link) {
        runtime_.poll();
        next.link = separation_.measure(groups_[next.a], groups_[next.b]);
        next.priority += rule_.depth_of(1) - rule_.depth_of(1 - next.link->separation);
        queue_.push(next);
      } else if (next.link->depth > depth) {
        apart_.push_back(next);
      } else {
        links_.push_back(*next.link);
        merge(next.a, next.b);
      }
    }
  }

  /// The shallowest spanning tree (Kruskal) of the groups with at least this share of the largest's
  /// mass. Those that do not touch count as parted by an empty valley.
  [[nodiscard]] std::vector<Bridge> bridges(double least_share = 0) const {
    std::vector<Index> roots = first_indices(masses_.size());
    Vector masses = masses_, sizes = sizes_;
    std::vector<Bridge> found;
    for (const Candidate& pair : all_pairs(least_share * masses_.maxCoeff())) {
      const Index a = roots[pair.a], b = roots[pair.b];
      if (a == b) continue;
      const Link link = pair.link ? *pair.link
                                  : Link{separation_.faces(groups_[pair.a], groups_[pair.b])[0],
                                         rule_.depth_of(0), 1};
      found.push_back({link, std::min(masses[a], masses[b]) / (masses[a] + masses[b]),
                       std::min(sizes[a], sizes[b])});
      masses[a] += masses[b];
      sizes[a] += sizes[b];
      std::ranges::replace(roots, b, a);
    }
    return found;
  }

  [[nodiscard]] const std::vector<Link>& links() const { return links_; }

 private:
  [[nodiscard]] double affinity(Index a, Index b) const {
    return separation_.affinity(shared_(a, b), masses_[a], masses_[b]);
  }

  [[nodiscard]] bool touch(Index a, Index b) const {
    return affinity(a, b) >= Separation::kLeastAffinity;
  }

  [[nodiscard]] bool is_current(const Candidate& pair) const {
    return std::max(changed_[pair.a], changed_[pair.b]) <= pair.clock;
  }

  /// The measured pairs by rising depth, and then the others by falling affinity.
  [[nodiscard]] std::vector<Candidate> all_pairs(double least_mass) const {
    std::map<std::pair<Index, Index>, Link> measured;
    for (const Candidate& pair : apart_) {
      if (pair.link && is_current(pair)) measured.emplace(std::minmax(pair.a, pair.b), *pair.link);
    }
    const auto counts = [&](Index a) { return !groups_[a].empty() && masses_[a] >= least_mass; };
    std::vector<Candidate> pairs;
    for (Index b = 0; b < masses_.size(); ++b) {
      for (Index a = 0; a < b; ++a) {
        if (!counts(a) || !counts(b)) continue;
        pairs.push_back({affinity(a, b), a, b, 0});
        if (const auto known = measured.find({a, b}); known != measured.end())
          pairs.back().link = known->second;
      }
    }
    std::ranges::stable_sort(pairs, {}, [&](const Candidate& pair) {
      return std::pair(pair.link ? pair.link->depth : rule_.depth_of(0), -pair.priority);
    });
    return pairs;
  }

  void offer(Index a, Index b) {
    queue_.push(
        {kAffinityWeight * std::log(affinity(a, b)), a, b, std::ssize(links_), !touch(a, b)});
  }

  /// Pairs a group with those before `end` that it touches, or if it touches none, with the
  /// nearest.
  void offer_neighbours(Index a, Index end) {
    Index nearest = -1;
    for (Index b = 0; b < masses_.size(); ++b) {
      if (b == a || groups_[b].empty()) continue;
      if (nearest < 0 || affinity(a, b) > affinity(a, nearest)) nearest = b;
      if (b < end && touch(a, b)) offer(a, b);
    }
    if (nearest >= 0 && !touch(a, nearest)) offer(a, nearest);
  }

  void merge(Index a, Index b) {
    std::ranges::copy(std::exchange(groups_[b], {}), std::back_inserter(groups_[a]));
    masses_[a] += std::exchange(masses_[b], 0);
    sizes_[a] += sizes_[b];
    shared_.row(a) += shared_.row(b);
    shared_.col(a) += shared_.col(b);
    changed_[a] = changed_[b] = std::ssize(links_);
    offer_neighbours(a, masses_.size());
    // A group that had either as its nearest is measured against the two together.
    for (const Candidate& pair : apart_) {
      const Index other = pair.a == a || pair.a == b ? pair.b : pair.a;
      if (!is_current(pair) && other != a && other != b && !touch(a, other)) offer(other, a);
    }
    std::erase_if(apart_, [&](const Candidate& pair) { return !is_current(pair); });
  }

  const JoiningRule& rule_;
  Runtime& runtime_;
  Separation separation_;
  std::vector<Components> groups_;  ///< Empty once joined to another.
  Vector masses_, sizes_;
  Matrix shared_;
  std::vector<Index> changed_;  ///< The number of joins at each group's last change.
  std::priority_queue<Candidate> queue_;
  std::vector<Candidate> apart_;
  std::vector<Link> links_;
};

}  // namespace

std::vector<Link> link_components(const Layout& layout, const Vector& sizes, double least_size,
                                  const JoiningRule& rule, Runtime& runtime) {
  Joiner joiner(layout, sizes, rule, runtime);
  joiner.join_to(0);
  // From 0 to 1, how clear the clearest gap between substantial groups is.
  double clarity = 0;
  for (const Bridge& bridge : joiner.bridges(rule.substantial)) {
    const double clear = (bridge.link.depth - kClearFrom) / (kClearAt - kClearFrom);
    clarity =
        std::max(clarity, std::min(1.0, clear) * std::min(1.0, bridge.smaller_share / kClearShare));
  }
  joiner.join_to(clarity * rule.depth_of(rule.valley_beside_gaps));
  std::vector<Link> links = joiner.links();
  for (const Bridge& bridge : joiner.bridges()) {
    links.push_back(bridge.link);
    links.back().is_cut = bridge.smaller_size >= least_size;
  }
  for (Link& link : links) link.length = layout.distance(link.face.first, link.face.second);
  return links;
}

}  // namespace mixscout
