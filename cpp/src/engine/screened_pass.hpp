// A pass whose cost follows the components that a row is near. The rows are grouped by their
// anchors, and the ordinary kernel runs on each group with only the components that the screen
// leaves. Rows that stray far from their anchor meet all the components.
#pragma once

#include "engine/lowest_rows.hpp"
#include "engine/packed_density.hpp"
#include "engine/screen.hpp"

namespace mixscout {

/// The screen for this pass, if it can use one and would gain by it.
template <class T>
std::optional<Screen> screen_for(const PassSpec& spec, const kernels::Plan<T>& plan,
                                 const Samples& samples, const kernels::Outputs& outputs,
                                 Runtime& runtime);

/// Adds the rows to the raw sums of the plan, and offers them to `least_likely` unless it is null.
/// Throws Rejected at a value that the plan does not accept.
template <class T>
void run_screened(const Screen& screen, const kernels::Plan<T>& plan, const Samples& samples,
                  const kernels::Outputs& outputs, LowestRows* least_likely, Vector& sums,
                  Runtime& runtime);

}  // namespace mixscout
