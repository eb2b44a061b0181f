#include "mixscout/config.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <thread>

#include "base/cpu_quota.hpp"
#include "kernels/interface.hpp"
#include "mixscout/limits.hpp"

#ifdef __linux__
#include <sched.h>
#endif

namespace mixscout {
namespace kernels {
namespace avx512 {
extern const Table kTable;
}
namespace avx2 {
extern const Table kTable;
}
namespace neon {
extern const Table kTable;
}
namespace baseline {
extern const Table kTable;
}

namespace {

std::vector<const Table*> supported_tables() {
#ifdef MIXSCOUT_NEON_KERNELS
  return {&neon::kTable};
#else
  std::vector<const Table*> tables;
#ifdef MIXSCOUT_X86_KERNELS
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi")) {
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
      tables.push_back(&avx512::kTable);
    }
    tables.push_back(&avx2::kTable);
  }
#endif
  tables.push_back(&baseline::kTable);
  return tables;
#endif
}

const Table& choose_table() {
  const std::vector<const Table*> tables = supported_tables();
  const char* variable = std::getenv("MIXSCOUT_ISA");
  const std::string wanted = variable != nullptr ? variable : "";
  std::string names;
  for (const Table* table : tables) {
    if (wanted.empty() || wanted == table->name) return *table;
    names += (names.empty() ? "" : ", ") + std::string(table->name);
  }
  throw std::invalid_argument("MIXSCOUT_ISA is '" + wanted + "', but this CPU runs " + names);
}

}  // namespace

const Table& active() {
  static const Table& table = choose_table();
  return table;
}

}  // namespace kernels

namespace {

std::atomic<int> thread_limit{0};

int usable_cores() {
#ifdef __linux__
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace

std::string version() { return MIXSCOUT_VERSION; }

std::string eigen_version() {
#ifdef EIGEN_VERSION_STRING  // From Eigen 5 on, where the numbers below mean something else.
  return EIGEN_VERSION_STRING;
#else
  return std::to_string(EIGEN_WORLD_VERSION) + "." + std::to_string(EIGEN_MAJOR_VERSION) + "." +
         std::to_string(EIGEN_MINOR_VERSION);
#endif
}

std::string instruction_set() { return kernels::active().name; }

std::vector<std::string> supported_instruction_sets() {
  std::vector<std::string> names;
  for (const kernels::Table* table : kernels::supported_tables()) names.emplace_back(table->name);
  return names;
}

int default_threads() {
  if (const int limit = thread_limit.load(); limit > 0) return limit;
  const char* variable = std::getenv("OMP_NUM_THREADS");
  const long cap = variable != nullptr ? std::strtol(variable, nullptr, 10) : 0;
  static const int quota = cpu_quota().value_or(kMaxThreads);
  return static_cast<int>(std::min<long>({usable_cores(), quota, cap > 0 ? cap : kMaxThreads}));
}

}  // namespace mixscout

int mixscout_get_default_threads() { return mixscout::default_threads(); }

int mixscout_get_thread_limit() { return mixscout::thread_limit; }

void mixscout_set_default_threads(int n_threads) {
  mixscout::thread_limit = std::clamp(n_threads, 0, mixscout::kMaxThreads);
}
