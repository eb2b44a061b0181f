#include "estimators/classifier/tail_law.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace mixscout::classifier {
namespace {

/// For whole d it is a finite sum, of Poisson probabilities if d is even.
double chi_square_tail(Index d, double square) {
  const double x = square / 2;
  // Half of exp(-x) is applied at each end, so that the first term does not underflow.
  const double damping = std::exp(-x / 2);
  const bool is_odd = d % 2 == 1;
  double term = damping * (is_odd ? 2 * std::sqrt(x) * std::numbers::inv_sqrtpi : 1);
  double order = is_odd ? 0.5 : 0;
  double sum = 0;
  for (Index i = 0; i < d / 2; ++i) {
    sum += term;
    term *= x / ++order;
  }
  return (sum * damping) + (is_odd ? std::erfc(std::sqrt(x)) : 0);
}

/// Gamma(a + 1/2) / Gamma(a).
double half_step_ratio(double a) {
  if (a < 150) return std::tgamma(a + 0.5) / std::tgamma(a);
  return std::sqrt(a) * std::exp((-1 / (8 * a)) + (1 / (192 * a * a * a)));
}

/// log B(a, d / 2), by recurrence: differences of lgamma would lose their digits at large a.
double log_beta(double a, Index d) {
  const bool is_odd = d % 2 == 1;
  double result = -std::log(is_odd ? half_step_ratio(a) * std::numbers::inv_sqrtpi : a);
  for (Index twice = is_odd ? 1 : 2; twice < d; twice += 2) {
    result -= std::log1p(2 * a / static_cast<double>(twice));
  }
  return result;
}

/// The continued fraction of the incomplete beta function, from the front by Lentz's method. It
/// converges quickly for x below the mean a / (a + b).
double beta_fraction(double a, double b, double x) {
  constexpr int kMostTerms = 5000;
  double value = 1;
  double numerators = 1;
  double denominators = 0;
  const auto extend = [&](double term) {
    const auto nonzero = [](double z) { return z == 0 ? 1e-300 : z; };
    denominators = 1 / nonzero(1 + (term * denominators));
    numerators = nonzero(1 + (term / numerators));
    value *= numerators * denominators;
    return std::abs((numerators * denominators) - 1);
  };
  for (int i = 0; i < kMostTerms; ++i) {
    const double m = i;
    const double shifted = a + (2 * m);
    const double odd = extend(-(a + m) * (a + b + m) * x / (shifted * (shifted + 1)));
    const double even = extend((m + 1) * (b - m - 1) * x / ((shifted + 1) * (shifted + 2)));
    if (odd + even < 1e-14) break;
  }
  return 1 / (a * value);
}

}  // namespace

TailLaw::TailLaw(Distribution distribution, Index d, double freedom)
    : distribution_(distribution), d_(d), freedom_(freedom) {
  if (distribution == Distribution::f)
    log_beta_ = log_beta((freedom - static_cast<double>(d) + 1) / 2, d);
}

double TailLaw::tail(double square) const {
  if (square <= 0) return 1;
  if (distribution_ == Distribution::chi2) return std::min(1.0, chi_square_tail(d_, square));
  const double q = square / freedom_;
  const double b = static_cast<double>(d_) / 2;
  const double a = ((freedom_ + 1) / 2) - b;
  const double x = 1 / (1 + q);
  const double front = std::exp((b * std::log(q)) - ((a + b) * std::log1p(q)) - log_beta_);
  return x < (a + 1) / (a + b + 2) ? front * beta_fraction(a, b, x)
                                   : 1 - (front * beta_fraction(b, a, q * x));
}

double TailLaw::quantile(double probability) const {
  if (probability >= 1) return 0;
  if (probability <= 0) return std::numeric_limits<double>::infinity();
  // Bisection on the log scale, down to the last digit.
  double low = 1e-40;
  double high = 1e150;
  for (int step = 0; step < 62; ++step) {
    const double middle = std::sqrt(low * high);
    (tail(middle) >= probability ? low : high) = middle;
  }
  return low;
}

}  // namespace mixscout::classifier
