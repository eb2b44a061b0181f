// A sample of the rows that does not depend on the order in which they came.
#pragma once

#include "base/runtime.hpp"
#include "data/table.hpp"

namespace mixscout::sequential {

/// At most larger_sample_size() rows, and some labelled ones of every class. They have no weights.
/// Their choice and order look random but follow from the rows alone, whatever the units and order
/// of the columns.
Table canonical_sample(const Samples& samples, const Survey& survey, Runtime& runtime);

}  // namespace mixscout::sequential
