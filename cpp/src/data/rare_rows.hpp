// The rows that a sample would miss, although they are all that some column has to tell.
#pragma once

#include "data/table.hpp"

namespace mixscout {

/// For each column that varies in the data and hardly in the sample, the first of `rows` that
/// differ from its usual value. They weigh 1 each, and have labels if the sample has.
Table rare_rows(const Survey& survey, const Table& sample, const Samples& rows);

}  // namespace mixscout
