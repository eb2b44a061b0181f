// Steps 2 to 4 of the book: accept, found or defer each row, and move the thresholds.
#pragma once

#include <vector>

#include "base/runtime.hpp"
#include "estimators/sequential/outset.hpp"
#include "mixscout/sequential.hpp"

namespace mixscout::sequential {

struct Passes {
  Labels decisions;  ///< kNoLabel for a row that is left to the last step.
  std::vector<SequentialPass> history;
};

/// Visits the rows in their order, until none is left or nothing can change. The book
/// moves the thresholds after a pass that changed nothing; options.consolidate, after every pass.
Passes run_passes(const WhitenedRows& rows, const SequentialOptions& options,
                  RunningClasses& classes, Runtime& runtime);

}  // namespace mixscout::sequential
