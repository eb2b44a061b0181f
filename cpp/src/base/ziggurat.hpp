// Normal draws by the ziggurat method of Marsaglia and Tsang (2000).
#pragma once

#include <array>
#include <cmath>

#include "base/random.hpp"

namespace mixscout {

/// The bell is covered by layers of equal area. A point in a layer is nearly always under the bell
/// for certain, so a draw rarely needs a logarithm or an exponential.
class Ziggurat {
 public:
  Ziggurat() {
    edges_[0] = kLayerArea / bell(kTailStart);
    edges_[1] = kTailStart;
    for (int layer = 2; layer < kLayers; ++layer) {
      const double below = edges_[layer - 1];
      edges_[layer] = std::sqrt(-2 * std::log((kLayerArea / below) + bell(below)));
    }
  }

  double operator()(Random& random) const {
    for (;;) {
      // The low bits choose the layer, and the high ones a place in it.
      const std::uint64_t bits = random.key();
      const auto layer = bits % kLayers;
      const double x =
          static_cast<double>(static_cast<std::int64_t>(bits) >> 11) * 0x1p-52 * edges_[layer];
      if (std::abs(x) < edges_[layer + 1]) return x;
      if (layer == 0) return std::copysign(tail(random), x);
      if (std::lerp(bell(edges_[layer]), bell(edges_[layer + 1]), random.uniform()) < bell(x))
        return x;
    }
  }

 private:
  static constexpr int kLayers = 128;
  static constexpr double kTailStart = 3.442619855899;
  static constexpr double kLayerArea = 9.91256303526217e-3;

  static double bell(double x) { return std::exp(-0.5 * x * x); }

  static double tail(Random& random) {
    for (;;) {
      const double excess = random.exponential() / kTailStart;
      if (2 * random.exponential() > excess * excess) return kTailStart + excess;
    }
  }

  std::array<double, kLayers + 1> edges_{};  ///< Each layer's half width, from the base up.
};

}  // namespace mixscout
