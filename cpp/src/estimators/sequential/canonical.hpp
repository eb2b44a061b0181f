// An order of the rows that does not depend on the order in which they came.
#pragma once

#include "base/runtime.hpp"
#include "data/table.hpp"

namespace mixscout::sequential {

/// A copy of the labelled samples, with no weights, in an order that looks random but follows from
/// the rows alone, whatever the units and order of the columns. It takes linear time.
Table canonical_copy(const Samples& samples, const Survey& survey, Runtime& runtime);

}  // namespace mixscout::sequential
