#include "estimators/classifier/study.hpp"

#include <algorithm>

#include "estimators/classifier/referee.hpp"

namespace mixscout::classifier {

Study study(const Plan& plan, const Data& data, Runtime& runtime, std::optional<Index> count,
            Index most) {
  Study found;
  found.tree = fine_tree_of(plan, data, runtime);
  const Table& table = found.tree.table;
  found.sample = sample_of(plan, table, found.tree.components, runtime);
  const Sample& sample = found.sample;
  const Folds folds(sample.table, sample.completed, plan.n_classes);
  found.committee = fit_committee(sample, found.tree, folds, runtime);

  const Matrix even = Poll(found.committee.committee, plan.profile().d(), plan.n_classes)
                          .probabilities(table.values, runtime);
  const Vector offsets = kShareTrust * unlabelled_shares(sample.table, even).array().log();
  found.probabilities = softmax(even.array().log().rowwise() + offsets.transpose().array());
  const Survey& survey = plan.prepared->survey;
  const NewClassRules rules{.count = count,
                            .most = std::min(most, plan.most_k - plan.n_classes),
                            .n_unlabelled = plan.prepared->stands_for *
                                            (1 - (survey.class_weights.sum() / survey.weight))};
  found.discovery =
      find_new_classes(sample, found.tree, folds, found.probabilities, rules, runtime);
  return found;
}

}  // namespace mixscout::classifier
