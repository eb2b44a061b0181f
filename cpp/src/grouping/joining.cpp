#include "grouping/joining.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <queue>
#include <utility>

#include "base/indexing.hpp"

namespace mixscout {
namespace {

/// Groups whose affinity is below this do not touch.
constexpr double kLeastAffinity = 1e-3;
/// Two components make a face if they share this part of what the strongest face does, or this part
/// of the smaller's rows.
constexpr double kOfStrongestFace = 0.1, kOfOwnRows = 0.005;
/// That of neighbouring groups of a real table, which are told apart with few errors.
constexpr double kUsualAffinity = 0.33;
/// In the order of joins, the log of the affinity counts so much beside that of the valley's ratio.
constexpr double kAffinityWeight = 0.3;
/// In logs. It lets groups of one density be apart if they do not touch at all.
constexpr double kLeastContrast = 0.1;
/// A gap of the first depth begins to make lesser valleys look like lumps, and at the second it
/// does so in full. The valleys' ratios are then about 0.2 and 0.01.
constexpr double kClearFrom = 1.2, kClearAt = 3.2;
/// The ratio of an empty valley, which bounds the depth.
constexpr double kEmpty = 0.02;

/// A pair of groups, as they were when `clock` joins had been made.
struct Candidate {
  double priority;
  Index a, b, clock;
  std::optional<Link> link = std::nullopt;  ///< Once it has been measured.

  bool operator<(const Candidate& other) const {
    return std::tie(priority, other.a, other.b) < std::tie(other.priority, a, b);
  }
};

class Joiner {
 public:
  Joiner(const Layout& layout, Vector sizes, const JoiningRule& rule, Runtime& runtime)
      : layout_(layout),
        rule_(rule),
        runtime_(runtime),
        n_(layout.masses().sum()),
        masses_(layout.masses()),
        sizes_(std::move(sizes)),
        contacts_(layout.shared()),
        changed_(layout.k(), 0) {
    // A little contact that falls with distance gives every group a nearest neighbour.
    for (Index a = 0; a < layout.k(); ++a) {
      groups_.push_back({a});
      for (Index b = 0; b < layout.k(); ++b) {
        contacts_(a, b) += 0.1 * kLeastAffinity * (masses_[a] + 1) * (masses_[b] + 1) / n_ /
                           std::pow(1 + std::min(layout.distance(a, b), 1e50), 4);
      }
    }
    shared_ = contacts_;
    totals_ = contacts_.rowwise().sum();
    for (Index a = 0; a < layout.k(); ++a) offer(a, a);
  }

  /// Joins groups while any two are no deeper apart than this.
  void join_to(double depth) {
    for (const Candidate& candidate : std::exchange(apart_, {})) queue_.push(candidate);
    while (!queue_.empty()) {
      Candidate next = queue_.top();
      queue_.pop();
      if (!is_current(next)) continue;
      if (!next.link) {
        runtime_.poll();
        next.link = measure(next.a, next.b);
        next.priority += std::log(1 - next.link->separation + kEmpty) - std::log1p(kEmpty);
        queue_.push(next);
      } else if (next.link->depth > depth) {
        apart_.push_back(next);
      } else {
        links_.push_back(*next.link);
        merge(next.a, next.b);
        offer(next.a, layout_.k());
      }
    }
  }

  /// The links that would join the present groups, shallowest first, with the masses and sizes of
  /// the two sides of each.
  struct Bridge {
    Link link;
    double smaller_share, least_size;
  };
  [[nodiscard]] std::vector<Bridge> bridges() const {
    std::map<std::pair<Index, Index>, Link> measured;
    for (const Candidate& pair : apart_) {
      if (is_current(pair)) measured.emplace(std::minmax(pair.a, pair.b), *pair.link);
    }
    std::vector<Candidate> pairs;
    for (Index b = 0; b < layout_.k(); ++b) {
      for (Index a = 0; a < b && !groups_[b].empty(); ++a) {
        if (groups_[a].empty()) continue;
        Candidate& pair = pairs.emplace_back(std::log(affinity(a, b)), a, b, 0);
        if (const auto known = measured.find({a, b}); known != measured.end()) {
          pair.link = known->second;
          pair.priority = 1e3 - pair.link->depth + (1e-3 * pair.priority);
        }
      }
    }
    std::sort(pairs.rbegin(), pairs.rend());
    std::vector<Index> roots = first_indices(layout_.k());
    Vector masses = masses_, sizes = sizes_;
    std::vector<Bridge> bridges;
    for (const Candidate& pair : pairs) {
      const Index a = roots[pair.a], b = roots[pair.b];
      if (a == b) continue;
      const Link link =
          pair.link ? *pair.link : Link{faces_of(pair.a, pair.b)[0], depth_of(0), 1, false};
      bridges.push_back({link, std::min(masses[a], masses[b]) / (masses[a] + masses[b]),
                         std::min(sizes[a], sizes[b])});
      masses[a] += masses[b];
      sizes[a] += sizes[b];
      std::ranges::replace(roots, b, a);
    }
    return bridges;
  }

  [[nodiscard]] double depth_of(double ratio) const {
    return std::log((rule_.valley + kEmpty) / (ratio + kEmpty));
  }
  [[nodiscard]] const std::vector<Link>& links() const { return links_; }

 private:
  /// The shared rows over what chance would give: the ratio that modularity compares with 1.
  [[nodiscard]] double affinity(Index a, Index b) const {
    return shared_(a, b) * n_ / ((masses_[a] + 1) * (masses_[b] + 1));
  }

  [[nodiscard]] bool is_current(const Candidate& pair) const {
    return std::max(changed_[pair.a], changed_[pair.b]) <= pair.clock;
  }

  /// Pairs a group with its nearest neighbour, and with those before `end` that it touches.
  void offer(Index a, Index end) {
    const auto push = [&](Index b) {
      queue_.push({kAffinityWeight * std::log(affinity(a, b)), a, b, std::ssize(links_)});
    };
    Index nearest = -1;
    for (Index b = 0; b < layout_.k(); ++b) {
      if (b == a || groups_[b].empty()) continue;
      if (nearest < 0 || affinity(a, b) > affinity(a, nearest)) nearest = b;
      if (b < end && affinity(a, b) >= kLeastAffinity) push(b);
    }
    if (nearest >= 0 && affinity(a, nearest) < kLeastAffinity) push(nearest);
  }

  void merge(Index a, Index b) {
    std::ranges::copy(std::exchange(groups_[b], {}), std::back_inserter(groups_[a]));
    masses_[a] += masses_[b];
    sizes_[a] += sizes_[b];
    shared_.row(a) += shared_.row(b);
    shared_.col(a) += shared_.col(b);
    changed_[a] = changed_[b] = std::ssize(links_);
    // Those that had either as their only neighbour are measured against the two together.
    std::erase_if(apart_, [&](const Candidate& pair) {
      if (is_current(pair)) return false;
      const Index other = pair.a == a || pair.a == b ? pair.b : pair.a;
      if (other != a && other != b && affinity(a, other) < kLeastAffinity)
        queue_.push({kAffinityWeight * std::log(affinity(a, other)), other, a, std::ssize(links_)});
      return true;
    });
  }

  /// The strongest first.
  [[nodiscard]] std::vector<Face> faces_of(Index a, Index b) const {
    const double strongest = contacts_(groups_[a], groups_[b]).maxCoeff();
    std::vector<Face> faces;
    for (const Index i : groups_[a]) {
      for (const Index j : groups_[b]) {
        const double smaller = std::min(totals_[i], totals_[j]);
        if (contacts_(i, j) >= std::min(kOfStrongestFace * strongest, kOfOwnRows * (smaller + 1)))
          faces.push_back({i, j});
      }
    }
    std::ranges::stable_sort(faces, std::greater{},
                             [&](const Face& face) { return contacts_(face.first, face.second); });
    return faces;
  }

  /// The part of its rows that a component shares with the other group, for the one that shares
  /// most. One row is added, so that a few rows cannot show that there is no overlap.
  [[nodiscard]] double overlap_of(Index a, Index b) const {
    double most = -1, overlap = 0;
    for (const auto& [own, other] : {std::pair(a, b), std::pair(b, a)}) {
      for (const Index j : groups_[own]) {
        const double shared = contacts_(j, groups_[other]).sum();
        if (shared / totals_[j] <= most) continue;
        most = shared / totals_[j];
        overlap = (shared + 1) / totals_[j];
      }
    }
    return overlap;
  }

  /// Groups that overlap less than this are apart, even with no valley. Each factor lowers it for
  /// pieces of one group, or raises it where a valley could not be seen.
  [[nodiscard]] double overlap_ceiling(Index a, Index b, const Face& face) const {
    const double share = std::min(masses_[a], masses_[b]) / n_;
    const double contrast = std::abs(layout_.log_peak(face.first) - layout_.log_peak(face.second));
    return rule_.overlap * std::sqrt(std::min(1.0, share / rule_.substantial)) *
           std::sqrt(std::min(1.0, (contrast + kLeastContrast) / std::log(rule_.contrast))) *
           std::sqrt(std::max(1.0, rule_.few_rows / n_)) /
           std::cbrt(std::clamp(affinity(a, b) / kUsualAffinity, 0.1, 10.0));
  }

  [[nodiscard]] Link measure(Index a, Index b) const {
    const std::vector<Face> faces = faces_of(a, b);
    const double smaller = std::min(masses_[a], masses_[b]);
    if (smaller == 0) return {faces[0], depth_of(1), 0, false};
    const Valley valley = layout_.valley(groups_[a], groups_[b], faces, rule_.smoothing);
    double depth = depth_of(valley.ratio);
    if (valley.z < JoiningRule::least_z(layout_.k())) depth = std::min(depth, 0.0);

    const double by_overlap =
        std::min(std::log(overlap_ceiling(a, b, faces[0]) / overlap_of(a, b)), depth_of(0));
    const double ratio = std::min(valley.ratio, rule_.valley * std::exp(-by_overlap));
    return {faces[0], std::max(depth, by_overlap), 1 - std::min(ratio, 1.0), false};
  }

  const Layout& layout_;
  const JoiningRule& rule_;
  Runtime& runtime_;
  double n_;
  std::vector<Components> groups_;  ///< Empty once joined to another.
  Vector masses_, sizes_;
  Matrix contacts_;             ///< Between components.
  Vector totals_;               ///< Of each component: the sum of its responsibilities.
  Matrix shared_;               ///< Between groups.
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
  for (const auto& bridge : joiner.bridges()) {
    const double clear = (bridge.link.depth - kClearFrom) / (kClearAt - kClearFrom);
    clarity = std::max(
        clarity, std::min(1.0, clear) * std::min(1.0, bridge.smaller_share / rule.substantial));
  }
  joiner.join_to(clarity * joiner.depth_of(rule.valley_beside_gaps));
  std::vector<Link> links = joiner.links();
  for (auto bridge : joiner.bridges()) {
    bridge.link.is_cut = bridge.least_size >= least_size;
    links.push_back(bridge.link);
  }
  return links;
}

}  // namespace mixscout
