#include "grouping/separation.hpp"

#include <algorithm>
#include <utility>

#include "base/indexing.hpp"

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

/// From this difference in log density, and this squared distance between the centres, an edge
/// counts in full. Otherwise it may lie within a chain of components, or between shells of a tail.
constexpr double kFullContrast = 1.5, kFullSquaredOffset = 2;
/// The least that is left of either, so that groups which do not touch at all are still apart.
constexpr double kLeastContrast = 0.1, kLeastOffsetFactor = 0.15;
/// The affinity of neighbouring classes that are told apart with few errors.
constexpr double kUsualAffinity = 0.33;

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
  Face face;  ///< The strongest, from the smaller.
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

double Separation::edge_depth(const Pair& pair) const {
  const auto [a, b] = pair.face;
  const double contrast = std::abs(layout_.log_peak(a) - layout_.log_peak(b)) + kLeastContrast;
  const double offset = layout_.offset(a, {b}, layout_.log_width(a) > layout_.log_width(b) ? a : b);
  const double relative =
      affinity(pair.shared, pair.smaller_mass, pair.larger_mass) / kUsualAffinity;
  const double ceiling = rule_.overlap *
                         std::clamp(offset * offset / kFullSquaredOffset, kLeastOffsetFactor, 1.0) *
                         std::sqrt(std::min(1.0, contrast / kFullContrast) *
                                   std::min(1.0, pair.smaller_mass / n_rows_ / rule_.substantial) *
                                   std::max(1.0, rule_.few_rows / n_rows_)) /
                         std::cbrt(std::clamp(relative, 0.1, 10.0));
  return std::log(ceiling / overlap(pair));
}

double Separation::knot_depth(const Pair& pair) const {
  // A small group is judged by its densest component, which may lie inside a halo of its own.
  const bool is_small = pair.smaller_mass < rule_.substantial * n_rows_;
  const Index knot =
      is_small ? std::ranges::max(pair.smaller, {}, [&](Index j) { return layout_.log_peak(j); })
               : pair.face.first;
  const Index around = pair.face.second;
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
  const std::vector<Face> boundary = faces(first, second);
  if (first_mass == 0) return {boundary[0], rule_.depth_of(1)};
  const Pair pair{first,      second, first_mass, second_mass, contacts_(first, second).sum(),
                  boundary[0]};

  const Valley valley = layout_.valley(first, second, boundary, rule_.smoothing);
  const double ratio = std::max(valley.ratio, kRatioPerOverlap * pair.shared / first_mass);
  const double evidence = std::max(0.0, valley.z - JoiningRule::least_z(layout_));
  const double by_valley = std::min(rule_.depth_of(ratio), kDepthPerZ * evidence);
  const double by_density =
      std::min(std::max(edge_depth(pair), knot_depth(pair)), rule_.depth_of(0));
  return {pair.face, std::max(by_valley, by_density),
          1 - std::min({1.0, ratio, rule_.valley * std::exp(-by_density)})};
}

}  // namespace mixscout
