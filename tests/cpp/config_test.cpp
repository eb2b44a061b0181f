#include <cstdlib>

#include "checks.hpp"

namespace mixscout::tests {

TEST_CASE("config: the kernels are those that MIXSCOUT_ISA names, or the best") {
  const char* wanted = std::getenv("MIXSCOUT_ISA");
  CHECK(instruction_set() == (wanted != nullptr ? wanted : supported_instruction_sets().front()));
}

TEST_CASE("config: a thread limit holds until it is removed") {
  const int before = default_threads();
  mixscout_set_default_threads(before + 1);
  CHECK(default_threads() == before + 1);
  mixscout_set_default_threads(0);
  CHECK(default_threads() == before);
}

}  // namespace mixscout::tests
