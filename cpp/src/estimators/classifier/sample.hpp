// The working sample of a classifier, and what is learned about it without the labels.
#pragma once

#include "estimators/classifier/normal_classes.hpp"
#include "search/plan.hpp"

namespace mixscout::classifier {

/// A classifier is fitted to about so many rows, with some labelled ones of every class.
inline constexpr Index kSampleRows = 8192;

inline bool is_fully_labelled(const Plan& plan) {
  const Survey& survey = plan.prepared->survey;
  return survey.class_weights.sum() >= survey.weight * (1 - 1e-12);
}

/// In an order that does not depend on that of the data, if it holds all the rows.
Table working_sample(const Plan& plan);

struct Sample {
  Table table;
  Matrix completed;  ///< The table's values, with each gap at its conditional mean.
  ColumnVariances variances;
};

/// `mixture` is any fit to the table, which fills in the gaps.
Sample sample_of(const Plan& plan, const Table& table, const Mixture& mixture, Runtime& runtime);

}  // namespace mixscout::classifier
