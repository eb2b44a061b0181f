#include "base/cpu_quota.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>

#include "mixscout/limits.hpp"

namespace mixscout {
namespace {

/// Version 2 has "quota period" in one file, and version 1 a file for each. With no limit, the
/// quota is "max" or -1.
std::optional<int> quota_of(const std::filesystem::path& group) {
  double quota = 0;
  double period = 0;
  std::ifstream(group / "cpu.max") >> quota >> period;
  std::ifstream(group / "cpu.cfs_quota_us") >> quota;
  std::ifstream(group / "cpu.cfs_period_us") >> period;
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<double>(std::ceil(quota / period), kMaxThreads));
}

}  // namespace

std::optional<int> cpu_quota(const std::filesystem::path& root) {
  std::optional<int> least;
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is "number:controllers:path". Version 2 names no controller.
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos)
      continue;
    // A container sees its own group at the top, whatever the path says.
    std::filesystem::path group = root / "sys/fs/cgroup" / (controllers.empty() ? "" : "cpu");
    for (const std::filesystem::path& step : std::filesystem::path(path)) {
      group /= step.relative_path();
      if (const auto quota = quota_of(group)) least = std::min(*quota, least.value_or(*quota));
    }
  }
  return least;
}

}  // namespace mixscout
