// Comparisons that the tests share.
#pragma once

#include <doctest/doctest.h>

#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <string>

#include "engine/pass_spec.hpp"
#include "mixscout/mixscout.hpp"

/// The expression must throw std::invalid_argument with these words in its message.
#define CHECK_REFUSED(expression, words) \
  CHECK_THROWS_WITH_AS((void)(expression), doctest::Contains(words), std::invalid_argument)

namespace mixscout::tests {

inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The greatest difference, relative where the expected value exceeds 1. NaN if any value is.
inline double error(const Matrix& actual, const Matrix& expected) {
  REQUIRE(actual.rows() == expected.rows());
  REQUIRE(actual.cols() == expected.cols());
  return ((actual - expected).array().abs() / expected.array().abs().max(1.0))
      .maxCoeff<Eigen::PropagateNaN>();
}

inline double error(double actual, double expected) {
  return std::abs(actual - expected) / std::max(1.0, std::abs(expected));
}

template <class Array>
bool identical(const Array& a, const Array& b) {
  return a.rows() == b.rows() && a.cols() == b.cols() && a == b;
}

inline void check_close(const Mixture& actual, const Mixture& expected, double tolerance) {
  CHECK(error(actual.weights, expected.weights) <= tolerance);
  CHECK(error(actual.means, expected.means) <= tolerance);
  for (Index j = 0; j < expected.n_components(); ++j) {
    CHECK(error(actual.covariance(j), expected.covariance(j)) <= tolerance);
  }
}

/// The share of rows that carry the commonest true label of their group. 0 unless the numbers of
/// groups are equal.
inline double agreement(const Labels& found, const Labels& truth) {
  std::map<std::int64_t, std::map<std::int64_t, Index>> counts;
  for (Index row = 0; row < found.size(); ++row) ++counts[found[row]][truth[row]];
  if (counts.size() != std::set(truth.begin(), truth.end()).size()) return 0;
  Index agreeing = 0;
  for (const auto& [group, labels] : counts) {
    Index most = 0;
    for (const auto& [label, count] : labels) most = std::max(most, count);
    agreeing += most;
  }
  return static_cast<double>(agreeing) / static_cast<double>(found.size());
}

/// The error that the call must throw.
DataError data_error_of(const auto& call) {
  try {
    call();
  } catch (const DataError& thrown) {
    return thrown;
  }
  FAIL("there was no DataError");
  return {"", -1, -1};
}

/// The request goes by way of its bytes, as it would to another process.
inline Statistics run_pass(const Samples& samples, const PassSpec& spec,
                           const Control& control = {}) {
  return run_pass(samples, PassRequest::from_bytes(PassRequest(spec).to_bytes()), control);
}

inline Control on_threads(int n_threads) {
  Control control;
  control.n_threads = n_threads;
  return control;
}

}  // namespace mixscout::tests
