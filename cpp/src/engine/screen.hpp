// Rules out the components that are far from a group of rows, by separating hyperplanes.
//
// For any direction u, a row x has a squared distance of at least (u'(x - m_j))^2 / u'S_j u from
// a component with centre m_j and covariance S_j. For rows near component a, their anchor, the
// direction is the discriminant u = v_a - v_j, where v = S^-1 m and S is a typical covariance. Then
//
//   u'(x - m_j) = D^2 - (v_j - v_a)'(x - m_a),  with D^2 = (m_a - m_j)' S^-1 (m_a - m_j).
//
// The last term is the row's advance toward j. It is at most r sqrt(u'S_a u) for a row r deviations
// from its anchor, which costs nothing, and it can be measured by one dot product. The bound holds
// for any S and any anchor: poor ones only leave more components to be evaluated.
#pragma once

#include <optional>

#include "base/runtime.hpp"
#include "engine/pass_spec.hpp"

namespace mixscout {

class Screen {
 public:
  /// Empty unless the density is one quadratic form, and a few of the rows show that ruling out
  /// components would save time. A component is far from a row if its log density is `margin` below
  /// the anchor's. `epsilon` is the precision of the pass. The spec must outlive the screen.
  static std::optional<Screen> if_worthwhile(const PassSpec& spec, double margin, double epsilon,
                                             const Samples& samples, Runtime& runtime);

  /// The pass that labels each row with its anchor. Its factors are the v.
  [[nodiscard]] const PassSpec& anchoring() const { return anchoring_; }

  /// The components that may be near a row to which the anchor gives a log density of at least
  /// `floor`, in ascending order.
  void find_near(Index anchor, double floor, std::vector<Index>& near) const;

  /// Whether j may be near such a row, if none has a greater advance than this.
  [[nodiscard]] bool may_be_near(Index j, Index anchor, double floor, double advance) const;

  /// Whether measuring the advances toward so many components is likely to save time.
  [[nodiscard]] bool repays_measuring(Index count) const;

 private:
  Screen(const PassSpec& spec, double margin) : spec_(&spec), margin_(margin) {}

  const PassSpec* spec_;
  double margin_;
  PassSpec anchoring_;
  Matrix gaps_;     ///< D, by a and j.
  Matrix spreads_;  ///< sqrt(u'S_j u), by a and j.
};

/// Rows that lie more than this times the median radius from their anchor are not typical of it. In
/// a normal law that is four deviations further out.
double straying_ratio(Index n_columns);

}  // namespace mixscout
