// Facts and settings of the whole process.
#pragma once

#include <string>
#include <vector>

#include "mixscout/export.hpp"

namespace mixscout {

MIXSCOUT_EXPORT std::string version();
MIXSCOUT_EXPORT std::string eigen_version();

/// The kernels in use: the best that the CPU runs, or those that MIXSCOUT_ISA names.
MIXSCOUT_EXPORT std::string instruction_set();
/// Those of "avx512", "avx2", "neon" and "baseline" that this CPU runs, best first.
MIXSCOUT_EXPORT std::vector<std::string> supported_instruction_sets();

/// The limit of mixscout_set_default_threads if there is one; otherwise the cores that the process
/// may use, capped by its container's CPU quota and by OMP_NUM_THREADS.
MIXSCOUT_EXPORT int default_threads();

}  // namespace mixscout

// C linkage lets threadpoolctl find these by name.
extern "C" {
MIXSCOUT_EXPORT int mixscout_get_default_threads();
/// What was last set, or 0.
MIXSCOUT_EXPORT int mixscout_get_thread_limit();
/// 0 removes the limit.
MIXSCOUT_EXPORT void mixscout_set_default_threads(int n_threads);
}
