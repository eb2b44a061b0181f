#include "base/covariance.hpp"

#include "base/gamma.hpp"
#include "made_up.hpp"

namespace mixscout::tests {

TEST_CASE("covariance: every form agrees with the algebra of its dense matrix") {
  const Matrix rows = uniform_matrix(5, 4, 1);
  const Vector variances = uniform_matrix(4, 1, 2);
  for (const std::string kind : {"full", "diag"}) {
    CAPTURE(kind);
    const Matrix stored = overlapping(kind, 1, 4).covariances[0];
    const Covariance covariance(stored);
    const Matrix dense = covariance.dense();
    const Matrix whitener = covariance.whitener();
    const Matrix precision = Covariance(covariance.inverse()).dense();
    CHECK(covariance.is_diagonal() == (kind == "diag"));
    CHECK(error(precision.lazyProduct(dense), Matrix::Identity(4, 4)) < 1e-13);
    CHECK(error(Factor(covariance.cholesky()).squared(), stored) < 1e-13);
    CHECK(error(Factor(whitener).apply(rows).rowwise().squaredNorm(),
                rows.lazyProduct(precision).cwiseProduct(rows).rowwise().sum()) < 1e-13);
    CHECK(error(Factor(whitener).mean_square(variances), precision.diagonal().dot(variances)) <
          1e-13);
    const Matrix pair = Covariance(covariance.restricted({3, 1})).dense();
    CHECK(error(Covariance(pair).log_determinant(),
                std::log((dense(3, 3) * dense(1, 1)) - (dense(3, 1) * dense(1, 3)))) < 1e-13);
  }
}

TEST_CASE("gamma: the logarithm is the standard library's, and the others are its derivatives") {
  for (const double x : {0.01, 0.25, 1.0, 4.5, 11.9, 12.1, 300.0, 1e6}) {
    CAPTURE(x);
    const double step = 1e-5 * x;
    CHECK(error(log_gamma(x), std::lgamma(x)) < 1e-13);
    CHECK(error(digamma(x), (std::lgamma(x + step) - std::lgamma(x - step)) / (2 * step)) < 1e-8);
    CHECK(error(trigamma(x), (digamma(x + step) - digamma(x - step)) / (2 * step)) < 1e-8);
  }
}

}  // namespace mixscout::tests
