// A stream of random numbers that is the same with every standard library.
#pragma once

#include <cmath>

#include "base/counter_random.hpp"
#include "mixscout/types.hpp"

namespace mixscout {

class Random {
 public:
  explicit Random(std::uint64_t key) : key_(key) {}

  /// A key for an independent stream.
  std::uint64_t key() { return derive(key_, count_++); }

  /// On [0, 1).
  double uniform() { return uniform_at(key_, count_++); }

  double exponential() { return -std::log(1 - uniform()); }

  /// An index with probability proportional to its weight; -1 if all are zero.
  Index choose(const Vector& weights) {
    double left = uniform() * weights.sum();
    Index chosen = -1;
    for (Index i = 0; i < weights.size() && left >= 0; ++i) {
      if (weights[i] > 0) chosen = i;
      left -= weights[i];
    }
    return chosen;
  }

 private:
  std::uint64_t key_;
  std::uint64_t count_ = 0;
};

}  // namespace mixscout
