#include "checks.hpp"

namespace mixscout::tests {

TEST_CASE("covariance model: the parameters of 3 components in 4 columns") {
  // A volume is 1 number, a shape d - 1 = 3 and an orientation d (d - 1) / 2 = 6.
  const std::map<std::string, Index> counts{
      {"EII", 1},  {"VII", 3},  {"EEI", 4},  {"VEI", 6},  {"EVI", 10}, {"VVI", 12}, {"EEE", 10},
      {"VEE", 12}, {"EVE", 16}, {"VVE", 18}, {"EEV", 22}, {"VEV", 24}, {"EVV", 28}, {"VVV", 30}};
  for (const auto& [code, count] : counts) {
    const CovarianceModel model = CovarianceModel::parse(code);
    CHECK(model.code() == code);
    CHECK(model.n_parameters(3, 4) == count);
  }
}

TEST_CASE("covariance model: scikit-learn's names are taken, and all else is refused") {
  CHECK(CovarianceModel::parse("full").code() == "VVV");
  CHECK(CovarianceModel::parse("tied").code() == "EEE");
  CHECK(CovarianceModel::parse("diag").code() == "VVI");
  CHECK(CovarianceModel::parse("spherical").code() == "VII");
  for (const char* name : {"", "VV", "VVVV", "III", "EIV", "round"}) {
    CHECK_REFUSED(CovarianceModel::parse(name), "covariance_type");
  }
}

}  // namespace mixscout::tests
