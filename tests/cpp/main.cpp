#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>

#include "mixscout/config.hpp"

int main(int argc, char** argv) {
  constexpr int kSkipped = 77;
  const char* wanted = std::getenv("MIXSCOUT_ISA");
  if (wanted != nullptr &&
      std::ranges::count(mixscout::supported_instruction_sets(), std::string(wanted)) == 0) {
    return kSkipped;
  }
  return doctest::Context(argc, argv).run();
}
