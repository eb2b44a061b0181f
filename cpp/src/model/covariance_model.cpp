#include "mixscout/covariance_model.hpp"

#include <array>
#include <utility>

#include "base/require.hpp"

namespace mixscout {

CovarianceModel CovarianceModel::parse(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kAliases{
      {{"full", "VVV"}, {"tied", "EEE"}, {"diag", "VVI"}, {"spherical", "VII"}}};
  std::string_view code = name;
  for (const auto& [alias, meaning] : kAliases) {
    if (name == alias) code = meaning;
  }
  // A sphere has no orientation, and a volume of 1 would depend on the units.
  require(code.size() == 3 && code.find_first_not_of("EVI") == std::string_view::npos &&
              code[0] != 'I' && (code[1] != 'I' || code[2] == 'I'),
          "covariance_type '", name,
          "' is unknown; use 'auto', 'all', 'full', 'tied', 'diag', 'spherical' or one of EII, "
          "VII, EEI, "
          "VEI, EVI, VVI, EEE, VEE, EVE, VVE, EEV, VEV, EVV, VVV");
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
  return {static_cast<char>(volume), static_cast<char>(shape), static_cast<char>(orientation)};
}

Index CovarianceModel::n_parameters(Index n_components, Index n_columns) const {
  const auto copies = [&](Constraint constraint) -> Index {
    if (constraint == Constraint::identity) return 0;
    return constraint == Constraint::equal ? 1 : n_components;
  };
  return copies(volume) + (copies(shape) * (n_columns - 1)) +
         (copies(orientation) * n_columns * (n_columns - 1) / 2);
}

}  // namespace mixscout
