// What valid data is, and the errors that name the first invalid value.
#pragma once

#include "base/runtime.hpp"
#include "kernels/interface.hpp"
#include "mixscout/survey.hpp"

namespace mixscout {

kernels::ValidValues valid_values(Domain domain);

kernels::Rows rows_of(const Samples& samples);

/// Checks the number of columns and the lengths of the per-row arrays.
void check_shape(const Samples& samples);

/// Throws DataError at the first invalid value of rows [begin, end). Returns whether any is NaN.
/// There is a domain for each column, or one for all.
bool check_values(const Samples& samples, Index begin, Index end,
                  const std::vector<Domain>& domains, bool allow_missing);

/// As check_values on all rows, for callers whose pass reads only some columns.
void check_all_values(const Samples& samples, const std::vector<Domain>& domains,
                      bool allow_missing, Runtime& runtime);

/// Throws DataError at the first invalid weight or label. Returns the total weight.
double check_weights_and_labels(const Samples& samples);

/// Throws DataError at the first starting label or responsibility that does not suit k components.
void check_start(const Samples& samples, Index k);

}  // namespace mixscout
