#include "base/cpu_quota.hpp"

#include <fstream>
#include <random>

#include "checks.hpp"

namespace mixscout::tests {
namespace {

/// The quota of a process in these groups, given these files under /sys/fs/cgroup. 0 for none.
int quota_given(const std::string& groups, std::map<std::string, std::string> files) {
  namespace fs = std::filesystem;
  const fs::path root = fs::temp_directory_path() / std::to_string(std::random_device()());
  files["../../../proc/self/cgroup"] = groups;
  for (const auto& [name, text] : files) {
    const fs::path path = (root / "sys/fs/cgroup" / name).lexically_normal();
    fs::create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  }
  const int quota = cpu_quota(root).value_or(0);
  fs::remove_all(root);
  return quota;
}

}  // namespace

TEST_CASE("cpu quota: version 2, in a container and under a limited parent") {
  CHECK(quota_given("0::/", {}) == 0);
  CHECK(quota_given("0::/", {{"cpu.max", "max 100000"}}) == 0);
  CHECK(quota_given("0::/", {{"cpu.max", "150000 100000"}}) == 2);
  CHECK(quota_given("0::/a/b", {{"a/cpu.max", "300000 100000"},
                                {"a/b/cpu.max", "800000 100000"},
                                {"c/cpu.max", "100000 100000"}}) == 3);
}

TEST_CASE("cpu quota: version 1, whose path a container does not see") {
  const std::string groups = "3:cpuset:/\n2:cpu,cpuacct:/docker/1f";
  const std::pair period("cpu/cpu.cfs_period_us", "100000");
  CHECK(quota_given(groups, {{"cpu/cpu.cfs_quota_us", "-1"}, period}) == 0);
  CHECK(quota_given(groups, {{"cpu/cpu.cfs_quota_us", "20000"}, period}) == 1);
}

}  // namespace mixscout::tests
