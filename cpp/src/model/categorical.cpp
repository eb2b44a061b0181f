// Categorical columns: each component gives each level of each column a probability. Values are
// codes, and Moments::averages are the levels' shares of the mass. kernels/levels.hpp has the E
// step.
#include <algorithm>

#include "base/require.hpp"
#include "mixscout/limits.hpp"
#include "model/family.hpp"

namespace mixscout {
namespace {

/// The rows' worth that each column of each component spreads evenly over its levels. It costs a
/// probability of 0 at most this much log-likelihood, and lets EM leave such a probability again.
constexpr double kPseudoRows = 0.02;
/// A column of more levels than this is embedded by random signs, in so many dimensions.
constexpr Index kMostOneHot = 16;

/// Calls body(column, its first level among all, its number of levels).
void for_each_column(const std::vector<Column>& columns, auto&& body) {
  Index first = 0;
  for (Index a = 0; a < std::ssize(columns); first += columns[a++].n_levels) {
    body(a, first, columns[a].n_levels);
  }
}

Index total_levels(const std::vector<Column>& columns) {
  Index total = 0;
  for (const Column& column : columns) total += column.n_levels;
  return total;
}

void check_columns(const std::vector<Column>& columns, Index n_columns) {
  require(std::ssize(columns) == n_columns, "there are ", n_columns, " columns, but ",
          columns.size(), " are described");
  for (const Column& column : columns) {
    require(column.family == Family::categorical && column.n_levels >= 1 &&
                column.n_levels <= kMaxLevels,
            "a categorical column needs from 1 to ", kMaxLevels, " levels, not ", column.n_levels);
  }
  require(total_levels(columns) <= kMaxLevels, "the categorical columns have ",
          total_levels(columns), " levels in all; the limit is ", kMaxLevels);
}

Vector codes(Index n_levels) {
  return Vector::LinSpaced(n_levels, 0, static_cast<double>(n_levels - 1));
}

/// Sets a component's probabilities in proportion to `masses`, and its mean codes.
void set_probabilities(Mixture& mixture, Index component, const Vector& masses) {
  for_each_column(mixture.columns, [&](Index a, Index first, Index n) {
    auto own = mixture.probabilities.row(component).segment(first, n);
    own = masses.segment(first, n).array().max(0.0) + (kPseudoRows / static_cast<double>(n));
    own /= own.sum();
    mixture.means(component, a) = own.dot(codes(n));
  });
}

/// A unit vector for each level. Any two are orthogonal, or with many levels nearly so.
Matrix level_points(Index n_levels) {
  if (n_levels <= kMostOneHot) return Matrix::Identity(n_levels, n_levels);
  Random random(n_levels);
  Matrix points(n_levels, kMostOneHot);
  for (double& entry : points.reshaped()) entry = random.uniform() < 0.5 ? -1 : 1;
  return points / std::sqrt(kMostOneHot);
}

Index embedded_width(const std::vector<Column>& columns) {
  Index width = 0;
  for (const Column& column : columns) width += std::min(column.n_levels, kMostOneHot);
  return width;
}

/// Calls fill(column, its first level, its level_points, its part of the result).
Matrix embedding(const std::vector<Column>& columns, Index n_rows, auto&& fill) {
  Matrix points(n_rows, embedded_width(columns));
  Index start = 0;
  for_each_column(columns, [&](Index a, Index first, Index n) {
    const Matrix levels = level_points(n);
    fill(a, first, levels, points.middleCols(start, levels.cols()));
    start += levels.cols();
  });
  return points;
}

Index nearest_code(double value, Index n_levels) {
  return std::lround(std::clamp(value, 0.0, static_cast<double>(n_levels - 1)));
}

class Categorical final : public FamilyRules {
 public:
  [[nodiscard]] std::vector<Domain> domains(const Mixture& blank) const override {
    std::vector<Domain> domains;
    domains.reserve(blank.columns.size());
    for (const Column& column : blank.columns) domains.push_back({Values::levels, column.n_levels});
    return domains;
  }

  [[nodiscard]] Index n_parameters(const Mixture& blank, Index k, Index d) const override {
    return k * (total_levels(blank.columns) - d);
  }

  void check_options(const MixtureOptions& options, Index n_columns) const override {
    check_columns(options.columns, n_columns);
    require(options.start.means.size() == 0, "means_init cannot start categorical columns");
  }

  void validate(const Mixture& mixture) const override {
    check_columns(mixture.columns, mixture.n_columns());
    const Matrix& probabilities = mixture.probabilities;
    require(probabilities.rows() == mixture.n_components() &&
                probabilities.cols() == total_levels(mixture.columns),
            "the mixture needs a probability for each component and level");
    for_each_column(mixture.columns, [&](Index /*a*/, Index first, Index n) {
      const auto own = probabilities.middleCols(first, n).array();
      require((own >= 0).all() && ((own.rowwise().sum() - 1).abs() < 1e-6).all(),
              "the probabilities of a column's levels must not be negative, and must sum to 1");
    });
  }

  [[nodiscard]] Density density(const Mixture& mixture, const Vector& /*rounding*/) const override {
    Density density = layout(mixture);
    density.form = DensityForm::lookup;
    density.factors = mixture.probabilities.array().max(1e-300).log();
    density.offsets = Vector::Zero(mixture.n_components());
    return density;
  }

  [[nodiscard]] Density layout(const Mixture& blank) const override {
    Density density;
    density.values = Values::levels;
    for (const Column& column : blank.columns) density.n_levels.push_back(column.n_levels);
    return density;
  }

  [[nodiscard]] Vector log_peaks(const Mixture& mixture, const Density& density) const override {
    Vector peaks = density.offsets;
    for_each_column(mixture.columns, [&](Index /*a*/, Index first, Index n) {
      peaks += density.factors.middleCols(first, n).rowwise().maxCoeff();
    });
    return peaks;
  }

  // A gap counts for no level, so the shares of the observed cells are the exact estimate.
  void estimate(std::span<const Moments> moments, const Prior& /*prior*/,
                Mixture& mixture) const override {
    mixture.probabilities.resize(std::ssize(moments), total_levels(mixture.columns));
    for (Index j = 0; j < std::ssize(moments); ++j) {
      // Moments that no pass summed say nothing of the levels.
      set_probabilities(mixture, j,
                        moments[j].averages.size() > 0
                            ? Vector(moments[j].mass * moments[j].averages)
                            : Vector(Vector::Zero(mixture.probabilities.cols())));
    }
  }

  // One row shows little, so it only draws the component half way to its levels.
  void place(Mixture& mixture, Index component, const Moments& moments,
             const Vector& /*floors*/) const override {
    Vector masses = moments.mass * moments.averages;
    if (masses.size() == 0) {
      masses = mixture.weights.transpose() * mixture.probabilities;
      for_each_column(mixture.columns, [&](Index a, Index first, Index n) {
        masses[first + nearest_code(moments.mean[a], n)] += 1;
      });
    }
    set_probabilities(mixture, component, masses);
  }

  [[nodiscard]] Index n_averages(const Mixture& blank, Index /*d*/) const override {
    return total_levels(blank.columns);
  }

  [[nodiscard]] Vector implied_averages(const Mixture& mixture, Index component) const override {
    return mixture.probabilities.row(component);
  }

  /// That of the codes.
  [[nodiscard]] Matrix covariance(const Mixture& mixture, Index component) const override {
    Vector variances(mixture.n_columns());
    for_each_column(mixture.columns, [&](Index a, Index first, Index n) {
      const auto own = mixture.probabilities.row(component).segment(first, n);
      variances[a] = own.dot((codes(n).array() - own.dot(codes(n))).square().matrix());
    });
    return variances.cwiseMax(1e-12);
  }

  [[nodiscard]] double own_log_density(const Mixture& /*mixture*/,
                                       const Moments& moments) const override {
    return (moments.averages.array() * moments.averages.array().max(1e-300).log()).sum();
  }

  [[nodiscard]] Vector outlier_widths(const Mixture& blank,
                                      const ColumnScales& /*scales*/) const override {
    return Vector::NullaryExpr(std::ssize(blank.columns), [&](Index a) {
      return static_cast<double>(blank.columns[a].n_levels);
    });
  }

  [[nodiscard]] Matrix embedded(const Mixture& blank, const Matrix& rows,
                                const ColumnScales& /*scales*/) const override {
    return embedding(blank.columns, rows.rows(),
                     [&](Index a, Index /*first*/, const Matrix& levels, auto part) {
                       for (Index row = 0; row < rows.rows(); ++row) {
                         if (const double code = rows(row, a); std::isnan(code)) {
                           part.row(row).setConstant(code);
                         } else {
                           part.row(row) = levels.row(nearest_code(code, levels.rows()));
                         }
                       }
                     });
  }

  [[nodiscard]] Matrix embedded_means(const Mixture& mixture,
                                      const ColumnScales& /*scales*/) const override {
    return embedding(mixture.columns, mixture.n_components(),
                     [&](Index /*a*/, Index first, const Matrix& levels, auto part) {
                       part = mixture.probabilities.middleCols(first, levels.rows()) * levels;
                     });
  }

  // Two levels are the root of 2 apart.
  [[nodiscard]] Vector embedded_blurs(const Mixture& blank, Index /*n_columns*/) const override {
    return Vector::Constant(embedded_width(blank.columns), 0.5);
  }

  [[nodiscard]] Sampler sampler(const Mixture& mixture) const override {
    return [&](Index j, Random& random, double* row) {
      for_each_column(mixture.columns, [&](Index a, Index first, Index n) {
        Index code = 0;
        double left = random.uniform() - mixture.probabilities(j, first);
        while (left >= 0 && code + 1 < n) left -= mixture.probabilities(j, first + ++code);
        row[a] = static_cast<double>(code);
      });
    };
  }
};

}  // namespace

const FamilyRules& categorical_rules() {
  static const Categorical rules;
  return rules;
}

}  // namespace mixscout
