// What the iterations and the search ask about components, whatever their family. A "blank" is a
// mixture that may have no components yet.
#pragma once

#include <span>

#include "mixscout/fit.hpp"
#include "model/covariance_estimate.hpp"
#include "model/mixture_density.hpp"

namespace mixscout {

/// Weights must sum to 1 within this.
inline constexpr double kWeightTolerance = 1e-6;

/// Beyond so many columns a model has full covariances only if they are asked for.
inline constexpr Index kMostCorrelatedColumns = 128;

/// Throws std::invalid_argument unless the family is known and suits the other options.
void check_family_options(const MixtureOptions& options, Index n_columns);

/// The blank that the options describe, on all columns and with no noise.
Mixture blank_mixture(const MixtureOptions& options, CovarianceModel model = {});

/// A blank of the same family and covariance model, with free weights, no classes and no noise.
Mixture without_components(const Mixture& mixture);

/// One diagonal component with the tails of a t law, which has as many degrees of freedom as
/// columns: usual rows count alike, and none for much more than two of them.
Mixture robust_component(const Vector& centre, const Vector& variances);

/// Whether there is a covariance model to choose, and covariances to estimate.
bool has_covariances(const Mixture& blank);

/// Whether one covariance spans all the columns, so that any linear map of them is a model too.
bool is_elliptical(const Mixture& blank);

/// A request that accepts the values that the family does, and asks for no rows.
SurveyRequest survey_request(const Mixture& blank);

/// Prior::floor: `variance_floors` in the columns that have a covariance, and the least mean
/// in the others. `least_positive` is each column's least positive value, or 0.
Vector column_floors(const Mixture& blank, const Vector& variance_floors,
                     const Vector& least_positive);

/// Where the columns of the data lie, how widely, and their column_floors().
struct ColumnScales {
  const Vector& centre;
  const Vector& scale;
  const Vector& floor;
};

/// For each column, the reciprocal of a typical density of the whole data.
Vector outlier_widths(const Mixture& blank, const ColumnScales& scales);

/// Rows as points of a space in which components are about equally wide, for seeds and cuts. It has
/// the rows' columns if is_elliptical(), and otherwise may have more. A gap gives NaN.
Matrix embedded(const Mixture& blank, const Matrix& rows, const ColumnScales& scales);

/// The components' centres in that space.
Matrix embedded_means(const Mixture& mixture, const ColumnScales& scales);

/// For each dimension of that space, the variance that hides a gap which says nothing of clusters.
/// Any two levels of one column then lie two deviations apart, and only several make a valley.
Vector embedded_blurs(const Mixture& blank, Index n_columns);

/// Those of the d columns that the covariance model spans. They come first in that space.
std::vector<Index> joint_columns(const Mixture& blank, Index d);

/// The density that reads the rows' starting responsibilities, and sums moments about `centres`.
/// If the blank does have components, their factors give the probes of any sketch.
Density starting_density(const Mixture& blank, Matrix centres);

/// The moments that estimate_components() needs.
MomentOrder moment_order(const Mixture& blank);

/// See Density::allows_float32. `density` is the mixture's.
bool allows_float32(const Mixture& mixture, const Density& density);

/// Each component's log density at its centre. `density` is the mixture's.
Vector log_peaks(const Mixture& mixture, const Density& density);

/// The M step for all but the weights.
void estimate_components(std::span<const Moments> moments, const Prior& prior, Mixture& mixture);

/// Centres a component on these moments, which may hold only a row as their mean. Its spread stays.
void place_component(Mixture& mixture, Index component, const Moments& moments,
                     const Vector& floors);

/// The moments of rows that weigh `mass` and give this component as their estimate.
Moments implied_moments(const Mixture& mixture, Index component, double mass, MomentOrder order);

/// The components of `earlier`, brought into the blank's model. The weights are not normalised.
Mixture refitted(const Mixture& earlier, Mixture blank);

/// The variance of each column; with heavy tails, its squared scale.
Vector component_variances(const Mixture& mixture, Index component);

/// The mean log density of rows under their own estimate, up to terms that a merge leaves
/// unchanged. The moments have a mass of 1.
double own_log_density(const Mixture& mixture, const Moments& moments);

/// By how many one more component raises Mixture::n_parameters().
Index parameters_per_component(const Mixture& mixture);

/// The combination u a + v b + w c of three successive moments, where u + v + w = 1.
Moments extrapolated(const Moments& a, const Moments& b, const Moments& c, double u, double v,
                     double w);

}  // namespace mixscout
