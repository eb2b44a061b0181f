// The choices that make up a pass. The kernels and the engine share them.
#pragma once

#include <cstdint>

namespace mixscout {

/// What a block of columns x adds to the log density of component j, beside its offset.
enum class DensityForm : std::uint8_t {
  full,       ///< -|F_j (x - centre_j)|^2 / 2; factors stacks k lower triangular d x d matrices.
  shared,     ///< -scales[j] |F (x - centre_j)|^2 / 2; factors is one lower triangular matrix.
  diagonal,   ///< -sum(((x - centre_j) * factors_j)^2) / 2; factors is k x d.
  cityblock,  ///< -sum(|x - centre_j| * factors_j).
  linear,     ///< sum((x - origin) * factors_j), less sum(log x!) if the values are counts.
  lookup,     ///< The sum of the entries of factors_j that belong to the row's levels.
  given,      ///< The log of the row's starting responsibility; 0 if the rows have none.
};

enum class Assignment : std::uint8_t {
  soft,     ///< The responsibilities (EM).
  hard,     ///< The greatest responsibility (CEM).
  drawn,    ///< A draw from the responsibilities (SEM).
  nearest,  ///< As hard, but the log-likelihood counts the chosen component only (k-means).
};

enum class MomentOrder : std::uint8_t { none, means, diagonal, full };

enum class Background : std::uint8_t {
  none,
  noise,     ///< One more component, of constant density.
  outliers,  ///< A row of lower density than the background is set aside, and counts as that.
};

}  // namespace mixscout
