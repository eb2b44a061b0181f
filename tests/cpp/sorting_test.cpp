#include "base/sorting.hpp"

#include "base/counter_random.hpp"
#include "checks.hpp"

namespace mixscout::tests {

TEST_CASE("sorting: the order is std::sort's, however the keys are spread") {
  const std::vector<double (*)(double)> spreads{
      [](double u) { return u; },
      [](double u) { return std::round(5 * u); },
      [](double u) { return -std::exp(600 * u); },
      [](double u) { return 1e-320 * u; },
      [](double u) { return u < 0.01 ? std::numeric_limits<double>::infinity() : u; },
      [](double u) { return 1.7e308 * (2 * u - 1); }};
  for (const auto spread : spreads) {
    for (const int size : {0, 1, 23, 24, 500, 5000}) {
      std::vector<std::pair<double, double>> pairs(size);
      for (int i = 0; i < size; ++i) pairs[i] = {spread(uniform_at(1, i)), uniform_at(2, i)};
      auto expected = pairs;
      std::ranges::sort(expected);
      sort_pairs(std::span(pairs));
      CHECK((pairs == expected));
    }
  }
}

}  // namespace mixscout::tests
