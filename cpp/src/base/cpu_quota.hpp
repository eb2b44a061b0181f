// The CPU quota that a container or a service manager sets through Linux's control groups.
#pragma once

#include <filesystem>
#include <optional>

namespace mixscout {

/// The least quota of this process's control group and of those above it, in CPUs, rounded up.
/// Empty if there is none. `root` holds /proc and /sys.
std::optional<int> cpu_quota(const std::filesystem::path& root = "/");

}  // namespace mixscout
