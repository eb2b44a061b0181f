// The joining rule: which components belong to one cluster.
//
// Two groups of components are apart if the rows show a valley between them, or if they differ in
// density and share hardly any rows. Each test gives a depth, in logs, by which it is passed.
// Groups that are not apart are joined, those first that share the most rows for their sizes.
#pragma once

#include <cmath>
#include <vector>

#include "base/runtime.hpp"
#include "grouping/layout.hpp"

namespace mixscout {

struct JoiningRule {
  /// The kernel's bandwidth, in deviations of the groups.
  double smoothing = 0.3;
  /// A valley counts if the density in it is below this share of the lower peak...
  double valley = 0.78;
  /// ...or, where other groups are clearly apart, below this share. Lesser dips are then lumps.
  double valley_beside_gaps = 0.5;
  /// Groups that differ in density are apart if they share less than this part of the smaller.
  double overlap = 0.055;
  /// The factor between their densities from which that holds in full.
  double contrast = 4.5;
  /// A group with less than this share of the rows may be a tail of its neighbour.
  double substantial = 0.1;
  /// With fewer rows than this, a valley is hard to see, and overlap counts for less.
  double few_rows = 1000;

  /// The z that a valley needs among k components, which offer many places for one by chance.
  [[nodiscard]] static double least_z(Index k) {
    return std::sqrt(3 * std::log(2 * static_cast<double>(k)));
  }
};

/// An edge of a tree that spans the components.
struct Link {
  Face face;
  double depth;       ///< Of the gap between the groups that it joined. Above 0 they were apart.
  double separation;  ///< 1 less the valley's ratio, or 1 if they do not touch.
  bool is_cut;        ///< Whether it lies between two clusters.
};

/// The k - 1 links. A group that has less than `least_size` of the `sizes` is no cluster.
std::vector<Link> link_components(const Layout& layout, const Vector& sizes, double least_size,
                                  const JoiningRule& rule, Runtime& runtime);

}  // namespace mixscout
