// Which components belong to one cluster. Groups that are not apart are joined, those first that
// share the most rows for their sizes. A pair is measured again whenever either has grown, so a
// chance gap between two small pieces does not last.
#pragma once

#include <vector>

#include "base/runtime.hpp"
#include "grouping/separation.hpp"

namespace mixscout {

/// The k - 1 links. A group that has less than `least_size` of the `sizes` is no cluster.
std::vector<Link> link_components(const Layout& layout, const Vector& sizes, double least_size,
                                  const JoiningRule& rule, Runtime& runtime);

}  // namespace mixscout
