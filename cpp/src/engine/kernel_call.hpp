// What the ways of running a pass share: the kernel of a type, and the size of a block of rows.
#pragma once

#include <algorithm>
#include <exception>
#include <span>

#include "kernels/interface.hpp"
#include "mixscout/types.hpp"

namespace mixscout {

/// The rows [begin, end) hold a value that the plan did not accept.
struct Rejected : std::exception {
  Rejected(Index first, Index last) : begin(first), end(last) {}
  Index begin, end;
};

template <class T>
const kernels::PassFunctions<T>& functions() {
  if constexpr (std::is_same_v<T, double>) {
    return kernels::active().float64;
  } else {
    return kernels::active().float32;
  }
}

/// Roughly the multiply-adds for one row.
template <class T>
Index row_cost(const kernels::Plan<T>& plan) {
  Index cost = 30 * Index{plan.k};
  for (const kernels::BlockPlan<T>& block : std::span(plan.blocks, plan.n_blocks)) {
    const Index d = block.d;
    const Index triangle = d * (d + 1) / 2;
    const bool is_quadratic = block.form == DensityForm::shared || block.order == MomentOrder::full;
    cost += (plan.k * (block.form == DensityForm::full ? triangle : 2 * d)) + (10 * d) +
            (is_quadratic ? triangle : 0);
    const kernels::LowRankTables& low_rank = block.low_rank;
    cost += d * ((low_rank.rank * (low_rank.shifts != nullptr ? 1 : Index{plan.k})) +
                 (2 * Index{low_rank.n_probes}));
  }
  return cost;
}

/// Enough rows to bury the cost of a block, and few enough to share out and to interrupt.
inline Index block_rows(Index n_rows, Index cost) {
  constexpr Index kUnit = 256;
  const Index wanted = std::clamp<Index>(n_rows / 16, 1024, 8192);
  return std::max(kUnit, std::min(wanted, Index{500'000'000} / cost) / kUnit * kUnit);
}

}  // namespace mixscout
