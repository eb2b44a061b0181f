#include "base/gamma.hpp"

#include <array>
#include <cmath>
#include <numbers>

namespace mixscout {
namespace {

/// Each function steps up to here by its recurrence, and then sums Stirling's series.
constexpr double kSeriesStart = 12;

/// The sum over n = 2, 4, ... 12 of B_n x^-n / divisor(n), with B the Bernoulli numbers.
double series(double x, auto divisor) {
  constexpr std::array kBernoulli{1. / 6, -1. / 30, 1. / 42, -1. / 30, 5. / 66, -691. / 2730};
  const double step = 1 / (x * x);
  double sum = 0;
  for (int i = kBernoulli.size(); i > 0; --i)
    sum = step * (sum + (kBernoulli[i - 1] / divisor(2 * i)));
  return sum;
}

}  // namespace

double log_gamma(double x) {
  double product = 1;
  while (x < kSeriesStart) product *= x++;
  return ((x - 0.5) * std::log(x)) - x + std::log(std::sqrt(2 * std::numbers::pi) / product) +
         (x * series(x, [](int n) { return n * (n - 1); }));
}

double digamma(double x) {
  double sum = 0;
  while (x < kSeriesStart) sum -= 1 / x++;
  return sum + std::log(x) - (0.5 / x) - series(x, [](int n) { return n; });
}

double trigamma(double x) {
  double sum = 0;
  while (x < kSeriesStart) {
    sum += 1 / (x * x);
    ++x;
  }
  return sum + ((1 + (0.5 / x) + series(x, [](int /*n*/) { return 1; })) / x);
}

}  // namespace mixscout
