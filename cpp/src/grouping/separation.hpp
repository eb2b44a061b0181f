// Whether two groups of components are apart. There are four kinds of evidence, and each gives a
// depth: the log of the factor by which its test is passed.
//
//   valley       the density of the rows dips between the groups
//   edge         they differ in density, and share hardly any rows
//   knot         one is a small, dense spot inside the other
//   association  several categorical columns tell them apart
#pragma once

#include <cmath>

#include "grouping/layout.hpp"

namespace mixscout {

struct JoiningRule {
  /// The kernel's bandwidth, in deviations of the groups.
  double smoothing = 0.3;
  /// A valley counts if the density in it is below this share of the lower peak...
  double valley = 0.7;
  /// ...or, where other groups are clearly apart, below this share. Lesser dips are then lumps.
  double valley_beside_gaps = 0.45;
  /// An edge is sharp if the groups share less than this part of their rows at it.
  double overlap = 0.048;
  /// A knot is so many times narrower than its field. At the field's centre it must be `core`
  /// times narrower, or else it is only the field's peak.
  double knot = 2.8, core = 10;
  /// Categorical columns part two groups if their association() is above this.
  double association = 0.25;
  /// A group with less than this share of the rows may be a tail of its neighbour.
  double substantial = 0.1;
  /// With fewer rows than this a valley is hard to see, and an edge need not be as sharp.
  double few_rows = 1300;

  /// The z that a valley needs. Many components and columns offer many places for one by chance.
  [[nodiscard]] static double least_z(const Layout& layout) {
    return std::sqrt(4 * std::log(static_cast<double>(layout.k() * (layout.blur().size() + 1))));
  }

  /// The depth of a valley with this ratio. That of an empty one is finite.
  [[nodiscard]] double depth_of(double ratio) const {
    return std::log((valley + kEmpty) / (ratio + kEmpty));
  }
  static constexpr double kEmpty = 0.02;
};

/// An edge of a tree that spans the components.
struct Link {
  Face face;
  double depth = 0;       ///< Above 0 the groups that it joins are apart.
  double separation = 0;  ///< 1 less the valley's ratio.
  /// The groups' affinity over that of classes which are told apart with few errors, from 0.1
  /// to 10.
  double contact = kLeastContact;
  /// Their Layout::squared_gap() over that of normal groups 5 deviations apart, from 1 / 8 to 8.
  double spacing = kMostSpacing;
  double length = 0;    ///< The Layout::distance() across the face.
  bool is_cut = false;  ///< Whether it lies between two clusters.

  static constexpr double kLeastContact = 0.1, kMostSpacing = 8;
};

class Separation {
 public:
  /// The arguments must outlive this.
  Separation(const Layout& layout, const JoiningRule& rule);

  /// Layout::shared(), with a little more that falls with distance, so that no entry is 0.
  [[nodiscard]] const Matrix& contacts() const { return contacts_; }

  /// The shared rows over what chance would give: the ratio that modularity compares with 1.
  [[nodiscard]] double affinity(double shared, double first_mass, double second_mass) const {
    return shared * n_rows_ / ((first_mass + 1) * (second_mass + 1));
  }
  /// Groups whose affinity is below this do not touch.
  static constexpr double kLeastAffinity = 1e-3;

  /// The faces between two groups, the strongest first.
  [[nodiscard]] std::vector<Face> faces(const Components& first, const Components& second) const;

  [[nodiscard]] Link measure(const Components& first, const Components& second) const;

 private:
  struct Pair;

  [[nodiscard]] Valley valley(const Pair& pair) const;
  [[nodiscard]] double overlap(const Pair& pair) const;
  [[nodiscard]] double edge_depth(const Pair& pair, const Link& link) const;
  [[nodiscard]] double knot_depth(const Pair& pair) const;

  const Layout& layout_;
  const JoiningRule& rule_;
  double n_rows_;
  Matrix contacts_;
  Vector totals_;  ///< The sum of each component's responsibilities.
};

}  // namespace mixscout
