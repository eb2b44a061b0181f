#include "model/draws.hpp"

#include "base/ziggurat.hpp"
#include "engine/packed_density.hpp"

namespace mixscout {

// By inversion for small rates, and otherwise by Hoermann's transformed rejection (1993).
double draw_count(double rate, Random& random) {
  if (rate < 10) {
    double term = std::exp(-rate);
    double left = random.uniform() - term;
    int count = 0;
    while (left > 0 && term > 0) {
      term *= rate / ++count;
      left -= term;
    }
    return count;
  }
  const double b = 0.931 + (2.53 * std::sqrt(rate));
  const double a = -0.059 + (0.02483 * b);
  for (;;) {
    const double u = random.uniform() - 0.5;
    const double v = random.uniform();
    const double edge = 0.5 - std::abs(u);
    const double count = std::floor((((2 * a / edge) + b) * u) + rate + 0.43);
    if (edge >= 0.07 && v <= 0.9277 - (3.6224 / (b - 2))) return count;
    if (count < 0 || (edge < 0.013 && v > edge)) continue;
    const double hat = (1.1239 + (1.1328 / (b - 3.4))) / ((a / (edge * edge)) + b);
    if (std::log(v * hat) <= (count * std::log(rate)) - rate - log_factorial(count)) return count;
  }
}

// By the method of Marsaglia and Tsang (2000).
double draw_gamma(double shape, Random& random) {
  static const Ziggurat normal;
  if (shape < 1) {
    const double shrink = std::exp(-random.exponential() / shape);
    return shrink * draw_gamma(shape + 1, random);
  }
  const double base = shape - (1. / 3);
  for (;;) {
    const double z = normal(random);
    const double root = 1 + (z / std::sqrt(9 * base));
    const double cube = root * root * root;
    if (root > 0 && -random.exponential() < (0.5 * z * z) + (base * (1 - cube + std::log(cube)))) {
      return base * cube;
    }
  }
}

}  // namespace mixscout
