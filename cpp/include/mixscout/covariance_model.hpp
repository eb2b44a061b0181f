// The 14 covariance models of Celeux and Govaert, as three independent choices, and the factor
// models.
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
  /// If not 0, a covariance is diagonal noise plus so many factors. Volume and shape are then those
  /// of the noise, and the orientation stands for the loadings: EEE, VEV or VVV.
  Index n_factors = 0;

  /// As n_factors in the options of a fit, it leaves their number to the fit.
  static constexpr Index kAnyRank = -1;

  /// Takes a three-letter code, or "full", "tied", "diag" or "spherical". With factors it is such
  /// as "VVV+3", or "VVV+" for any number, which is also called "factor".
  static CovarianceModel parse(std::string_view name);
  static std::vector<CovarianceModel> all();
  /// The eight models that do not depend on the columns' units.
  static std::vector<CovarianceModel> unit_free();

  [[nodiscard]] std::string code() const;
  [[nodiscard]] Index n_parameters(Index n_components, Index n_columns) const;
  [[nodiscard]] bool has_factors() const { return n_factors != 0; }
  /// The diagonal model that the noise follows.
  [[nodiscard]] CovarianceModel of_noise() const { return {volume, shape, Constraint::identity}; }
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
