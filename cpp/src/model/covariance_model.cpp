#include "mixscout/covariance_model.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>
#include <utility>

#include "base/require.hpp"
#include "mixscout/limits.hpp"

namespace mixscout {
namespace {

CovarianceModel with_factors(std::string_view code, std::string_view count) {
  require(code == "EEE" || code == "VEV" || code == "VVV", "covariance_type '", code,
          "' takes no factors; EEE, VEV and VVV do");
  CovarianceModel model = CovarianceModel::parse(code);
  const char* begin = std::to_address(count.begin());
  const char* end = std::to_address(count.end());
  require(count.empty() || (std::from_chars(begin, end, model.n_factors).ptr == end &&
                            model.n_factors >= 1 && model.n_factors <= kMaxFactors),
          "n_factors must be from 1 to the limit of ", kMaxFactors, ", not ", count);
  if (count.empty()) model.n_factors = CovarianceModel::kAnyRank;
  return model;
}

}  // namespace

CovarianceModel CovarianceModel::parse(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kAliases{
      {{"full", "VVV"},
       {"tied", "EEE"},
       {"diag", "VVI"},
       {"spherical", "VII"},
       {"factor", "VVV+"}}};
  std::string_view code = name;
  for (const auto& [alias, meaning] : kAliases) {
    if (name == alias) code = meaning;
  }
  if (code.size() > 3 && code[3] == '+') return with_factors(code.substr(0, 3), code.substr(4));
  // A sphere has no orientation, and a volume of 1 would depend on the units.
  require(
      code.size() == 3 && code.find_first_not_of("EVI") == std::string_view::npos &&
          code[0] != 'I' && (code[1] != 'I' || code[2] == 'I'),
      "covariance_type '", name,
      "' is unknown; use 'auto', 'all', 'full', 'tied', 'diag', 'spherical', 'factor' or one of "
      "EII, VII, EEI, VEI, EVI, VVI, EEE, VEE, EVE, VVE, EEV, VEV, EVV, VVV");
  return {static_cast<Constraint>(code[0]), static_cast<Constraint>(code[1]),
          static_cast<Constraint>(code[2])};
}

std::vector<CovarianceModel> CovarianceModel::all() {
  std::vector<CovarianceModel> models = unit_free();
  for (const char* code : {"EII", "VII", "EVE", "VVE", "EEV", "VEV"}) models.push_back(parse(code));
  return models;
}

std::vector<CovarianceModel> CovarianceModel::unit_free() {
  std::vector<CovarianceModel> models;
  for (const char* code : {"EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVV", "VVV"}) {
    models.push_back(parse(code));
  }
  return models;
}

std::string CovarianceModel::code() const {
  std::string letters{static_cast<char>(volume), static_cast<char>(shape),
                      static_cast<char>(orientation)};
  if (!has_factors()) return letters;
  return letters + "+" + (n_factors == kAnyRank ? "" : std::to_string(n_factors));
}

Index CovarianceModel::n_parameters(Index n_components, Index n_columns) const {
  const auto copies = [&](Constraint constraint) -> Index {
    if (constraint == Constraint::identity) return 0;
    return constraint == Constraint::equal ? 1 : n_components;
  };
  // Loadings are free but for a rotation, and can do no more than set every correlation.
  const Index rank = has_factors() ? std::min(n_factors, n_columns) : n_columns;
  const Index angles =
      std::min((n_columns * rank) - (rank * (rank - 1) / 2), n_columns * (n_columns - 1) / 2);
  return copies(volume) + (copies(shape) * (n_columns - 1)) + (copies(orientation) * angles);
}

}  // namespace mixscout
