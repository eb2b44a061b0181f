// Compiled once per instruction set, with MIXSCOUT_ISA naming it.
#include "kernels/bracket.hpp"
#include "kernels/fused_pass.hpp"
#include "kernels/one_row.hpp"
#include "kernels/ranges.hpp"

#define MIXSCOUT_QUOTE(text) #text
#define MIXSCOUT_NAME_OF(macro) MIXSCOUT_QUOTE(macro)

namespace mixscout::kernels::MIXSCOUT_ISA {
namespace {

void uniforms(std::uint64_t key, Size first_row, Size count, double* out) {
  for (Size row = 0; row < count; ++row) out[row] = uniform_at(key, first_row + row);
}

}  // namespace

extern const Table kTable;
constinit const Table kTable{MIXSCOUT_NAME_OF(MIXSCOUT_ISA),
                             {FusedPass<double>::workspace_bytes, FusedPass<double>::run},
                             {FusedPass<float>::workspace_bytes, FusedPass<float>::run},
                             ranges_workspace_bytes,
                             widen_ranges,
                             uniforms,
                             scan_bracket,
                             combine_rows,
                             gap_products};

}  // namespace mixscout::kernels::MIXSCOUT_ISA
