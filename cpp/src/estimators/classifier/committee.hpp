// A committee of simple classifiers, weighted by how well they predict held-out labels.
#pragma once

#include "estimators/classifier/fine_tree.hpp"
#include "estimators/classifier/folds.hpp"
#include "estimators/classifier/sample.hpp"
#include "mixscout/classifier.hpp"

namespace mixscout::classifier {

/// A committee's estimate of the classes' shares is rough, so its log odds take only this part of
/// their logs.
inline constexpr double kShareTrust = 0.7;

struct CommitteeFit {
  Committee committee;  ///< It takes the classes to be equally common.
  double loss = 0;      ///< As Referee::Pool::loss.
};

CommitteeFit fit_committee(const Sample& sample, const FineTree& tree, const Folds& folds,
                           Runtime& runtime);

/// A committee with its factorisations done. The rows must have just its columns.
class Poll {
 public:
  /// Throws std::invalid_argument unless the committee suits so many columns and classes.
  Poll(const Committee& committee, Index n_columns, Index n_classes);

  /// On the calling thread.
  [[nodiscard]] Matrix probabilities(const Matrix& rows) const;
  [[nodiscard]] Matrix probabilities(const Matrix& rows, Runtime& runtime) const;

 private:
  struct Member {
    Predictor predictor;
    Matrix shares;
    double weight;
  };
  std::vector<Member> members_;
  Vector offsets_;
  Index n_classes_;
};

/// The shares of the classes among the table's unlabelled rows, by EM (Saerens and others, 2002).
/// `probabilities` take the classes to be equally common.
Vector unlabelled_shares(const Table& table, const Matrix& probabilities);

}  // namespace mixscout::classifier
