// The 14 covariance models of Celeux and Govaert, as three independent choices.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "mixscout/types.hpp"

namespace mixscout {

enum class Constraint : char { equal = 'E', variable = 'V', identity = 'I' };

/// A covariance is volume * orientation * shape * orientation', with det(shape) = 1.
struct MIXSCOUT_EXPORT CovarianceModel {
  Constraint volume = Constraint::variable;
  Constraint shape = Constraint::variable;
  Constraint orientation = Constraint::variable;

  /// Takes a three-letter code, or "full", "tied", "diag" or "spherical".
  static CovarianceModel parse(std::string_view name);
  static std::vector<CovarianceModel> all();
  /// The eight models that do not depend on the columns' units.
  static std::vector<CovarianceModel> unit_free();

  [[nodiscard]] std::string code() const;
  [[nodiscard]] Index n_parameters(Index n_components, Index n_columns) const;
  [[nodiscard]] bool is_diagonal() const { return orientation == Constraint::identity; }
  /// Whether all covariances are multiples of one matrix.
  [[nodiscard]] bool is_proportional() const {
    return shape != Constraint::variable && orientation != Constraint::variable;
  }
  /// Whether all covariances are the same.
  [[nodiscard]] bool is_shared() const { return is_proportional() && volume == Constraint::equal; }

  bool operator==(const CovarianceModel&) const = default;
};

}  // namespace mixscout
