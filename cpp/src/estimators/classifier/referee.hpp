// Held-out labels decide how much each voter counts: stacking, with a logarithmic pool.
#pragma once

#include <vector>

#include "estimators/classifier/folds.hpp"

namespace mixscout::classifier {

/// Log odds against each row's likeliest class. Beyond a few units they grow as a square root, up
/// to a cap, so that no voter has a veto.
Matrix damped_log_odds(const Matrix& probabilities);

/// Rows of probabilities in proportion to exp(log_odds).
Matrix softmax(Matrix log_odds);

/// Judges predictions for labelled rows that were made as if the classes were equally common.
class Referee {
 public:
  struct Pool {
    Vector weights;   ///< Of the voters; none is negative.
    Vector offsets;   ///< Of the classes.
    double loss = 0;  ///< With the penalties, which stand for the cost of fitting these.
  };

  explicit Referee(const Folds& folds);

  /// The log loss, which allows for a few wrong labels.
  [[nodiscard]] double loss(const Matrix& log_odds) const;
  /// The pool of least loss.
  [[nodiscard]] Pool pool(const std::vector<Matrix>& votes) const;

 private:
  [[nodiscard]] Matrix probabilities(const Matrix& log_odds) const;
  /// The direction of a Gauss-Newton step, with the offsets taken one at a time.
  [[nodiscard]] Pool direction(const std::vector<Matrix>& votes, const Pool& pool) const;

  Labels labels_;
  Vector weights_;
  Vector log_shares_;  ///< Of the classes among the labels.
};

}  // namespace mixscout::classifier
