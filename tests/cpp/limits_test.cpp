#include "checks.hpp"

namespace mixscout::tests {

TEST_CASE("limits: each is accepted, and one more is refused") {
  const Index most_of_1024 = kMaxCovarianceCells / (Index{1024} * 1024);
  CHECK_NOTHROW(check_limits(kMaxComponents, 1));
  CHECK_NOTHROW(check_limits(kMaxComponents, kMaxColumns));
  CHECK_NOTHROW(check_matrix_limit(most_of_1024, 1024));
  CHECK_NOTHROW(check_matrix_limit(kMaxComponents, kMaxColumns, CovarianceModel::parse("diag")));
  CHECK_NOTHROW(check_matrix_limit(64, kMaxColumns, CovarianceModel::parse("VVV+64")));
  CHECK_REFUSED(check_limits(kMaxComponents + 1, 1), "limit");
  CHECK_REFUSED(check_limits(1, kMaxColumns + 1), "limit");
  CHECK_REFUSED(check_matrix_limit(most_of_1024 + 1, 1024), "limit");
  CHECK_REFUSED(check_matrix_limit(65, kMaxColumns, CovarianceModel::parse("VVV+64")), "limit");
}

TEST_CASE("limits: a fit refuses too many columns before it reads a value") {
  const double only_value = 0;
  Samples wide;
  wide.values = &only_value;
  wide.rows = 1'000'000'000;
  wide.row_stride = wide.columns = kMaxColumns + 1;
  wide.column_stride = 1;
  CHECK_REFUSED(fit_mixture(wide), "limit");
}

}  // namespace mixscout::tests
