// The medians of groups of rows, by selection.
#pragma once

#include <vector>

#include "base/runtime.hpp"
#include "estimators/kmeans/metric.hpp"

namespace mixscout::kmeans {

/// The weighted medians of these columns, and the sums of absolute deviations from them. Whole
/// weights give the medians of the repeated rows. Outliers and rows of no weight are left out, and
/// a group with no row keeps its entry of `centres`. `order` is scratch memory.
Groups median_groups(const Samples& samples, const std::vector<Index>& columns,
                     const Assignments& rows, const Matrix& centres, std::vector<Index>& order,
                     Runtime& runtime);

}  // namespace mixscout::kmeans
