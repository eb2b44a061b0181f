// What both classifiers do first: partition the sample, and look for the classes with no label.
#pragma once

#include "estimators/classifier/committee.hpp"
#include "estimators/classifier/new_classes.hpp"

namespace mixscout::classifier {

struct Study {
  Sample sample;
  FineTree tree;
  CommitteeFit committee;  ///< For the known classes.
  Matrix probabilities;    ///< The committee's, at the classes' shares of the unlabelled rows.
  Discovery discovery;
};

/// With no count, the new classes are those that have enough evidence, up to `most`.
Study study(const Plan& plan, const Data& data, Runtime& runtime, std::optional<Index> count,
            Index most = kMaxComponents);

}  // namespace mixscout::classifier
