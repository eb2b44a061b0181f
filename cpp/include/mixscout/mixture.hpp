// The parameters of a mixture, and what follows from them without data.
#pragma once

#include <optional>
#include <vector>

#include "mixscout/control.hpp"
#include "mixscout/covariance_model.hpp"

namespace mixscout {

/// Gaussian and Student components have a covariance model. The others have independent columns.
enum class Family : std::uint8_t {
  gaussian,
  poisson,
  exponential,
  student,  ///< The multivariate t law.
  negative_binomial,
  categorical,  ///< A value is the code of a level: 0, 1, ...
  mixed,        ///< Each column has a family of its own. The Gaussian ones have a joint covariance.
};

/// A column of a categorical or mixed model.
struct Column {
  Family family = Family::gaussian;  ///< Neither student nor mixed.
  Index n_levels = 0;                ///< For a categorical column.

  bool operator==(const Column&) const = default;
};

/// Where Student components get their degrees of freedom.
struct Tails {
  std::optional<double> fixed;  ///< Empty: they are estimated, from 1 to 200.
  bool shared = false;          ///< One estimate serves all components.

  bool operator==(const Tails&) const = default;
};

/// A uniform component on a box. Its density goes on outside the box, so far rows fall to it.
struct Noise {
  double weight = 0;
  Vector lower;
  Vector upper;
};

/// A row whose density under the mixture is below exp(log_density) is an outlier.
struct OutlierRule {
  double log_density = 0;
  /// Added to log_density for each column that the row lacks.
  Vector log_widths;
};

/// What was known of a component before the fit. Whatever is empty here was estimated.
struct Known {
  std::optional<double> weight;
  Vector mean;
  Matrix covariance;  ///< d x d, or a diagonal as d x 1.
  Matrix precision;   ///< The covariance's inverse, if it was given as that.
};

struct MIXSCOUT_EXPORT Mixture {
  Family family = Family::gaussian;
  CovarianceModel model;  ///< Unused if there are no covariances.
  bool equal_weights = false;
  Vector weights;  ///< With the noise's weight they sum to 1.
  Matrix means;    ///< k x d. A Poisson rate is the mean; an exponential rate is its reciprocal.
  /// One per component, d x 1 variances if model.is_diagonal(), otherwise d x d. For Student
  /// components they are the scale matrices. Empty if no column is Gaussian or Student.
  /// With r factors it is the noise variances and then r columns of loadings; if 1 + r >= d, a
  /// column of zeros follows, so that only a full matrix is square.
  std::vector<Matrix> covariances;
  std::optional<Noise> noise;
  std::optional<OutlierRule> outlier_rule;
  /// The ascending columns that decide a row's class; empty means all. The others are constant or
  /// follow from these.
  std::vector<Index> informative_columns;
  /// How each column follows from the informative ones, if diagonal covariances cannot say it.
  Matrix slopes;
  /// For a fit to labels: the known class whose labelled rows each component may take, or kNoLabel.
  Labels classes;
  Tails tails;                  ///< Student only.
  Vector degrees_of_freedom;    ///< Student only: one per component.
  std::vector<Column> columns;  ///< Categorical and mixed only: one per column.
  /// One row per component, with the levels of all categorical columns side by side. Such a
  /// column's entry in `means` is its mean code.
  Matrix probabilities;
  /// k x d if any column is negative binomial: there its variance is mean + dispersion * mean^2.
  Matrix dispersions;
  /// For the first components, which no search removes or renumbers. The fields above hold the
  /// same values.
  std::vector<Known> known;

  [[nodiscard]] Index n_components() const { return means.rows(); }
  [[nodiscard]] Index n_columns() const { return means.cols(); }
  /// Free parameters, counted on the informative columns.
  [[nodiscard]] Index n_parameters() const;
  /// The d x d covariance of a component, for every family and model; Student: its scale matrix.
  [[nodiscard]] Matrix covariance(Index component) const;
  /// The upper triangular U with U U' equal to the inverse of covariance(component).
  [[nodiscard]] Matrix precision_cholesky(Index component) const;
  /// Throws std::invalid_argument unless the fields make one consistent, finite mixture.
  void validate() const;
};

struct Draws {
  Matrix values;
  Labels labels;  ///< The component of each row; kNoLabel for noise.
};

MIXSCOUT_EXPORT Draws sample(const Mixture& mixture, Index n_rows, std::uint64_t seed,
                             const Control& control = {});

/// The distribution of these columns, in this order.
MIXSCOUT_EXPORT Mixture marginal(const Mixture& mixture, const std::vector<Index>& columns);

/// The distribution of the other columns, given that `columns` have these values.
MIXSCOUT_EXPORT Mixture condition(const Mixture& mixture, const std::vector<Index>& columns,
                                  const Vector& values);

}  // namespace mixscout
