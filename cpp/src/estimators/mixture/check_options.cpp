#include <cmath>

#include "base/covariance.hpp"
#include "base/require.hpp"
#include "estimators/mixture/fixing.hpp"
#include "estimators/mixture/planning.hpp"
#include "mixscout/limits.hpp"

namespace mixscout {
namespace {

void check_precisions(const std::vector<Matrix>& precisions, Index k, Index d) {
  require(std::ssize(precisions) == k, "precisions_init needs ", k, " matrices, not ",
          precisions.size());
  for (Index j = 0; j < k; ++j) {
    const Matrix& precision = precisions[j];
    require(Covariance(precision).has_shape(Covariance(precisions[0]).form(), d),
            "precisions_init of component ", j, " does not fit ", d, " columns");
    require(precision.allFinite() && Covariance(precision).is_positive_definite() &&
                (Covariance(precision).is_diagonal() ||
                 precision.isApprox(precision.transpose(), 1e-5)),
            "precisions_init of component ", j, " should be symmetric and positive definite");
  }
}

void check_start(const MixtureOptions& options, Index d) {
  const Start& start = options.start;
  const Index n_components = options.n_components.value_or(start.n_components());
  check_limits(n_components, d);
  const bool may_be_partial = !options.fixed.empty() && !start.mixture;
  const Index k = may_be_partial ? std::min(n_components, start.n_components()) : n_components;
  if (start.weights.size() > 0) {
    require(start.weights.size() == k, "weights_init needs ", k, " entries, not ",
            start.weights.size());
    const double rest = 1 - start.weights.sum();
    const bool may_leave_some = may_be_partial && (options.n_components != k || options.noise);
    require((start.weights.array() >= 0).all() && rest > -kWeightTolerance &&
                (may_leave_some || rest < kWeightTolerance),
            "weights_init must not be negative, and must sum to 1");
  }
  if (start.means.size() > 0) {
    require(start.means.rows() == k && start.means.cols() == d, "means_init needs shape (", k, ", ",
            d, "), not (", start.means.rows(), ", ", start.means.cols(), ")");
    require((start.means.array().abs() <= kMaxMagnitude).all(), "means_init must be finite");
  }
  if (!start.precisions.empty()) check_precisions(start.precisions, k, d);
  require(options.seeding != Seeding::given ||
              (may_be_partial ? options.n_components.has_value() : k > 0),
          "a given seeding needs n_components");
  const Index most = options.max_components.value_or(n_components);
  require(n_components <= most, "n_components (", n_components,
          ") is greater than max_components (", most, ")");
}

}  // namespace

void check_options(const MixtureOptions& options, Index n_columns) {
  require(n_columns > 0, "X has no columns");
  require(options.algorithm <= Algorithm::cem && options.criterion <= Criterion::none &&
              options.seeding <= Seeding::given,
          "the algorithm, criterion or seeding is unknown");
  const auto check_count = [](Index count, const char* name) {
    require(count >= 1, name, " must be at least 1, not ", count);
  };
  check_count(options.n_components.value_or(1), "n_components");
  check_count(options.max_components.value_or(1), "max_components");
  check_count(options.n_init, "n_init");
  require(options.n_init <= 100'000, "n_init is ", options.n_init, "; the limit is 100000");
  require(options.max_iter >= 0, "max_iter must not be negative, but is ", options.max_iter);
  const auto check_amount = [](double amount, const char* name) {
    require(amount >= 0 && amount <= kMaxMagnitude * kMaxMagnitude, name,
            " must be finite and not negative, but is ", amount);
  };
  check_amount(options.tol, "tol");
  check_amount(options.reg_covar.value_or(0), "reg_covar");
  check_amount(options.min_component_size.value_or(0), "min_component_size");

  for (const CovarianceModel& model : options.covariance_models) {
    (void)CovarianceModel::parse(model.code());
  }
  check_start(options, n_columns);
  check_family_options(options, n_columns);
  check_fixed(options);
}

}  // namespace mixscout
