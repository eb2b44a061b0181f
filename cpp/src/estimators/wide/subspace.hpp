// The few directions of wide data in which groups can differ by more than chance.
#pragma once

#include "mixscout/classifier.hpp"
#include "search/plan.hpp"

namespace mixscout {

/// The rows on which a wide fit chooses its model: all of them if they are in memory, and otherwise
/// a sample. It refers to its arguments.
class RowsAtHand {
 public:
  RowsAtHand(const Plan& plan, const Data& data, Runtime& runtime);
  RowsAtHand(const RowsAtHand&) = delete;
  RowsAtHand& operator=(const RowsAtHand&) = delete;

  [[nodiscard]] const RowSet& rows() const { return rows_; }
  [[nodiscard]] const Samples& samples() const { return rows_.samples(); }
  /// The informative columns of some rows.
  [[nodiscard]] Matrix block(Index first, Index count) const;
  [[nodiscard]] Vector weights() const;

  /// Once the fit has been told to stop, it makes do with the working sample.
  void shrink_if_stopped(const Plan& plan);

 private:
  Table sample_;
  RowSet rows_;
  std::vector<Index> columns_;
};

struct Subspace {
  Projection projection;
  /// The rows at hand, in at most kMaxNarrowColumns columns and with no gaps. A row that lacks most
  /// of what the others have weighs 0, since it would lie near the centre.
  Table points;
};

/// It may shrink the rows at hand.
Subspace subspace_of(const Plan& plan, RowsAtHand& hand);

/// The mixture under a model with so many factors. Those that it lacks are added, too weak to
/// matter, along random sums of rows; unlike random directions, these follow the columns' order.
Mixture with_factors(const Plan& plan, Mixture mixture, CovarianceModel model);

}  // namespace mixscout
