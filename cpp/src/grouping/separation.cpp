#include "grouping/separation.hpp"

#include <algorithm>
#include <utility>

#include "base/indexing.hpp"
#include "grouping/association.hpp"

namespace mixscout {
namespace {

/// Two components make a face if they share this part of what the strongest face does, or this part
/// of the smaller's rows.
constexpr double kOfStrongestFace = 0.1, kOfOwnRows = 0.005;
/// The valley's ratio between normal groups is about this times their overlap. A lower one comes
/// from a fold in the projection of a thin, curved group.
constexpr double kRatioPerOverlap = 6;
/// A valley's depth is at most this for each standard error beyond JoiningRule::least_z().
constexpr double kDepthPerZ = 0.25;
/// A group of under a quarter of its neighbour's mass may be a lump in its tail: the ratio that a
/// valley needs falls as this power of the mass.
constexpr double kPowerOfMass = 0.3;

/// From this difference in log density, and this squared distance between the centres, an edge
/// counts in full. Otherwise it may lie within a chain of components, or between shells of a tail.
constexpr double kFullContrast = 1.5, kFullSquaredOffset = 2;
/// The least that is left of either, so that groups which do not touch at all are still apart.
constexpr double kLeastContrast = 0.1, kLeastOffsetFactor = 0.15;
/// The affinity of neighbouring classes that are told apart with few errors.
constexpr double kUsualAffinity = 0.33;
/// The Layout::squared_gap() of normal groups 5 deviations apart.
constexpr double kUsualSquaredGap = 12.5;
/// Groups that do not touch are apart beyond this spacing, which is about 9 deviations.
constexpr double kFarSpacing = 3;
/// Chains of components, whose links look like edges, are common in two columns and rare from so
/// many. There, covariances that diverge so much count in place of a contrast, and an edge may be
/// less sharp by the root of the spacing over that of a skewed group's pieces, up to a limit.
constexpr double kManyColumns = 8, kFullDivergence = 0.4;
constexpr double kSpacingOfPieces = 0.4, kMostForSpacing = 1.3;

constexpr double kLeastKnotRows = 20;
/// So many of its deviations from a knot, the density has fallen by this factor on every side.
constexpr double kKnotRadius = 3, kKnotProminence = 4;
/// So many of the field's deviations from its centre, a knot is no longer its peak.
constexpr double kOffCentre = 0.7;
/// Widths are compared as volumes in three columns.
constexpr double kDepthPerLogWidth = 3;

}  // namespace

struct Separation::Pair {
  const Components &smaller, &larger;
  double smaller_mass, larger_mass, shared;
  std::vector<Face> faces;  ///< From the smaller, the strongest first.
};

Separation::Separation(const Layout& layout, const JoiningRule& rule)
    : layout_(layout), rule_(rule), n_rows_(layout.masses().sum()), contacts_(layout.shared()) {
  const Vector& masses = layout.masses();
  for (Index a = 0; a < layout.k(); ++a) {
    for (Index b = 0; b < layout.k(); ++b) {
      contacts_(a, b) += 0.1 * kLeastAffinity / affinity(1, masses[a], masses[b]) /
                         std::pow(1 + std::min(layout.distance(a, b), 1e50), 4);
    }
  }
  totals_ = contacts_.rowwise().sum();
}

std::vector<Face> Separation::faces(const Components& first, const Components& second) const {
  const double strongest = contacts_(first, second).maxCoeff();
  std::vector<Face> found;
  for (const Index a : first) {
    for (const Index b : second) {
      const double smaller = std::min(totals_[a], totals_[b]);
      if (contacts_(a, b) >= std::min(kOfStrongestFace * strongest, kOfOwnRows * (smaller + 1)))
        found.push_back({a, b});
    }
  }
  std::ranges::stable_sort(found, std::greater{},
                           [&](const Face& face) { return contacts_(face.first, face.second); });
  return found;
}

// A large group makes the kernel too wide for a narrow valley, so the components that touch are
// tried alone as well.
Valley Separation::valley(const Pair& pair) const {
  const auto between = [&](const Components& first, const Components& second) {
    Valley found = layout_.valley(first, second, pair.faces, rule_.smoothing);
    const double mass =
        std::min(take(layout_.masses(), first).sum(), take(layout_.masses(), second).sum());
    found.ratio = std::max(found.ratio, kRatioPerOverlap * pair.shared / mass);
    return found;
  };
  const Valley whole = between(pair.smaller, pair.larger);
  const auto touching = [&](Components group, Index Face::* side) {
    std::erase_if(group, [&](Index j) {
      return layout_.masses()[j] == 0 || std::ranges::count(pair.faces, j, side) == 0;
    });
    return group;
  };
  const Components first = touching(pair.smaller, &Face::first);
  const Components second = touching(pair.larger, &Face::second);
  if (first.empty() || second.empty() || (first == pair.smaller && second == pair.larger))
    return whole;
  const Valley near = between(first, second);
  if (near.z <= JoiningRule::least_z(layout_) || near.ratio >= whole.ratio) return whole;
  return {near.ratio, std::max(near.z, whole.z)};
}

// The part of its rows that a component shares with the other group, for the one that shares most.
// One row is added, so that a few rows cannot show that there is no overlap.
double Separation::overlap(const Pair& pair) const {
  double most = -1, found = 0;
  for (const auto& [own, other] :
       {std::pair(&pair.smaller, &pair.larger), std::pair(&pair.larger, &pair.smaller)}) {
    for (const Index j : *own) {
      const double shared = contacts_(j, *other).sum();
      if (shared / totals_[j] <= most) continue;
      most = shared / totals_[j];
      found = (shared + 1) / totals_[j];
    }
  }
  return found;
}

double Separation::edge_depth(const Pair& pair, const Link& link) const {
  const auto [a, b] = link.face;
  const auto d = static_cast<double>(layout_.blur().size());
  const double many = std::clamp(std::log(d / 2) / std::log(kManyColumns / 2), 0.0, 1.0);
  const double contrast = std::abs(layout_.log_peak(a) - layout_.log_peak(b)) + kLeastContrast;
  const double unlike =
      (contrast / kFullContrast) + (many * layout_.divergence(a, b) / kFullDivergence);
  const double offset = layout_.offset(a, {b}, layout_.log_width(a) > layout_.log_width(b) ? a : b);
  const double for_spacing = std::min(std::sqrt(link.spacing / kSpacingOfPieces), kMostForSpacing);
  const double ceiling = rule_.overlap *
                         std::clamp(offset * offset / kFullSquaredOffset, kLeastOffsetFactor, 1.0) *
                         std::sqrt(std::min(1.0, unlike) *
                                   std::min(1.0, pair.smaller_mass / n_rows_ / rule_.substantial) *
                                   std::max(1.0, rule_.few_rows / n_rows_)) *
                         std::pow(for_spacing, many) / std::cbrt(link.contact);
  return std::log(ceiling / overlap(pair));
}

double Separation::knot_depth(const Pair& pair) const {
  // A small group is judged by its densest component, which may lie inside a halo of its own.
  const bool is_small = pair.smaller_mass < rule_.substantial * n_rows_;
  const Index knot =
      is_small ? std::ranges::max(pair.smaller, {}, [&](Index j) { return layout_.log_peak(j); })
               : pair.faces[0].first;
  const Index around = pair.faces[0].second;
  if (layout_.masses()[knot] < kLeastKnotRows ||
      layout_.log_peak(knot) < layout_.log_peak(around) + 1)
    return rule_.depth_of(1);
  const double offset = std::min(1.0, layout_.offset(knot, pair.larger, around) / kOffCentre);
  const double needed = std::lerp(std::log(rule_.core), std::log(rule_.knot), offset);
  const double depth =
      kDepthPerLogWidth * (layout_.log_width(around) - layout_.log_width(knot) - needed);
  if (depth <= 0) return depth;
  return std::min(depth, layout_.prominence(knot, kKnotRadius) - std::log(kKnotProminence));
}

Link Separation::measure(const Components& first, const Components& second) const {
  const double first_mass = take(layout_.masses(), first).sum();
  const double second_mass = take(layout_.masses(), second).sum();
  if (first_mass > second_mass) return measure(second, first);
  const Pair pair{
      first, second, first_mass, second_mass, contacts_(first, second).sum(), faces(first, second)};
  if (first_mass == 0) return {.face = pair.faces[0], .depth = rule_.depth_of(1), .spacing = 0};
  Link link{.face = pair.faces[0],
            .contact = std::clamp(affinity(pair.shared, first_mass, second_mass) / kUsualAffinity,
                                  Link::kLeastContact, 1 / Link::kLeastContact),
            .spacing = std::clamp(layout_.squared_gap(first, second) / kUsualSquaredGap,
                                  1 / Link::kMostSpacing, Link::kMostSpacing)};

  // A few rows show no valley, however far off they are.
  if (affinity(pair.shared, first_mass, second_mass) < kLeastAffinity &&
      link.spacing > kFarSpacing) {
    link.depth = rule_.depth_of(0);
    link.separation = 1;
    return link;
  }
  const Valley found = valley(pair);
  const double for_mass = kPowerOfMass * std::log(std::min(1.0, 4 * first_mass / second_mass));
  const double evidence = std::max(0.0, found.z - JoiningRule::least_z(layout_));
  const double by_valley = std::min(rule_.depth_of(found.ratio) + for_mass, kDepthPerZ * evidence);
  const double by_levels = std::log(association(layout_, first, second) / rule_.association);
  const double otherwise =
      std::min(std::max({edge_depth(pair, link), knot_depth(pair), by_levels}), rule_.depth_of(0));
  link.depth = std::max(by_valley, otherwise);
  link.separation = 1 - std::min({1.0, found.ratio, rule_.valley * std::exp(-otherwise)});
  return link;
}

}  // namespace mixscout
