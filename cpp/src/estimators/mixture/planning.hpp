// From options to a plan: the one place where a combination of options decides a mode.
#pragma once

#include "mixscout/classifier.hpp"
#include "search/plan.hpp"

namespace mixscout {

/// What another estimator asks of a fit.
struct Purpose {
  /// If given, the data's labels bind rows to their classes.
  std::optional<Proportions> proportions = std::nullopt;
  /// The groups wanted beside the labelled classes, each of which needs a component.
  Index least_groups = 0;
  /// Prepared::sample() can give at least so many rows, if the data has them.
  Index sample_rows = 0;
  /// If the data is itself a sample, the weight of the rows that it was drawn from.
  std::optional<double> stands_for = std::nullopt;
  bool samples_wide_data = false;  ///< Whether that sample is wanted of wide data too.
};

/// Checks the options, prepares the data, and states the objective and the search.
Plan make_plan(const Data& data, const MixtureOptions& options, Runtime& runtime,
               const Purpose& purpose = {});

/// Throws std::invalid_argument, naming the option, unless all are valid for so many columns.
void check_options(const MixtureOptions& options, Index n_columns);

}  // namespace mixscout
