// Counter-based random numbers: a draw depends on its key and index alone, so threads and chunks
// change nothing. The functions are static because each instruction set compiles its own.
#pragma once

#include <cstdint>

namespace mixscout {

/// The index-th output of the SplitMix64 generator seeded with `key`. It also serves as a new key.
static constexpr std::uint64_t derive(std::uint64_t key, std::uint64_t index) {
  std::uint64_t bits = key + (0x9E3779B97F4A7C15ULL * (index + 1));
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9ULL;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBULL;
  return bits ^ (bits >> 31U);
}

/// Uniform on [0, 1).
static constexpr double uniform_at(std::uint64_t key, std::uint64_t index) {
  return static_cast<double>(static_cast<std::int64_t>(derive(key, index) >> 11U)) * 0x1p-53;
}

}  // namespace mixscout
