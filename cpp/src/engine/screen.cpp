#include "engine/screen.hpp"

#include <algorithm>
#include <cmath>

#include "base/indexing.hpp"
#include "base/large_array.hpp"
#include "engine/compiled_pass.hpp"
#include "mixscout/limits.hpp"

namespace mixscout {
namespace {

constexpr Index kLeastComponents = 32;
/// Of components for the typical covariance, and of rows for the forecast.
constexpr Index kSampledComponents = 8, kSampledRows = 15;
/// A screen must be forecast to cost less than this share of a plain pass, and the forecast itself
/// less than the second share.
constexpr double kWorthwhile = 0.8, kMostForecast = 0.02;
/// Rounding errors shift a bound by far less than this share.
constexpr double kSlack = 0.01;

/// Rough times, in multiply-adds of the kernels.
class Costs {
 public:
  Costs(const PassSpec& spec, double margin, Index n_rows)
      : form_(spec.density.form),
        order_(spec.order),
        k_(static_cast<double>(spec.density.centres.rows())),
        d_(static_cast<double>(spec.density.centres.cols())),
        n_(static_cast<double>(n_rows)),
        is_soft_(margin > 0) {}

  /// Of one row and one component.
  [[nodiscard]] double dot_product() const { return d_ + 4; }
  [[nodiscard]] double exact() const {
    const double density = form_ == DensityForm::full       ? d_ * (d_ + 5) / 2
                           : form_ == DensityForm::diagonal ? 2 * d_
                                                            : 1.2 * d_;
    return density + (is_soft_ ? 40 : 4);
  }

  /// Rows in any order wait for their component's scatter to come from memory.
  [[nodiscard]] double plain_pass() const {
    return n_ * ((k_ * exact()) + (order_ == MomentOrder::full ? 5 * d_ * d_ : 0));
  }
  [[nodiscard]] double forecast() const {
    return 5e5 + (8 * d_ * ((2 * kSampledRows * k_) + (is_diagonal() ? 0 : d_ * (k_ + (8 * d_)))));
  }
  /// With these shares of the components left by the radius, and by the measured advances.
  [[nodiscard]] double screened_pass(double measured, double evaluated) const {
    const double tables =
        k_ * ((k_ * (exact() + d_ + 150)) + (form_ == DensityForm::full ? 4 * d_ * d_ * d_ : 0));
    const double regrouping = 800 + (50 * d_) + (is_diagonal() ? 0 : d_ * d_ / 2);
    // Each group is padded to whole strips, and has its own set-up.
    const double padded_rows = n_ + (32 * k_);
    return tables + (1.5e5 * k_) + (n_ * (regrouping + (k_ * dot_product()))) +
           (padded_rows * k_ * ((measured * dot_product()) + (evaluated * exact())));
  }

 private:
  [[nodiscard]] bool is_diagonal() const { return form_ == DensityForm::diagonal; }

  DensityForm form_;
  MomentOrder order_;
  double k_, d_, n_;
  bool is_soft_;
};

bool is_one_quadratic_form(const Density& density) {
  return density.form <= DensityForm::diagonal && density.n_blocks() == 1 &&
         density.places.empty() && density.values == Values::real &&
         density.degrees_of_freedom.size() == 0 && !density.is_sketched;
}

/// The Factor L with L L' = S_j. For the shared form, before its scale.
Matrix root_of(const Density& density, Index j) {
  const Index d = density.centres.cols();
  if (density.form == DensityForm::diagonal)
    return density.factors.row(j).cwiseInverse().transpose();
  return Factor(density.factors.middleRows(density.form == DensityForm::full ? j * d : 0, d))
      .inverse();
}

/// The whitener of the mean of a few covariances.
Matrix typical_whitener(const Density& density) {
  if (density.form == DensityForm::shared)
    return density.factors / std::sqrt(density.scales.cwiseInverse().mean());
  Matrix sum = Factor(root_of(density, 0)).squared();
  for (Index i = 1; i < kSampledComponents; ++i)
    sum += Factor(root_of(density, i * density.centres.rows() / kSampledComponents)).squared();
  return Covariance(sum / kSampledComponents).whitener();
}

PassSpec nearest_request(Density density) {
  PassSpec request;
  request.density = std::move(density);
  request.assignment = Assignment::nearest;
  request.order = MomentOrder::none;
  return request;
}

/// The distances between the density's own centres.
Matrix distances_between(Density density, Runtime& runtime) {
  const Index k = density.centres.rows();
  density.offsets = Vector::Zero(k);
  const PassSpec request = nearest_request(std::move(density));
  auto distances = large_array<Matrix>(k, k);
  run_pass(request.density.centres, request, runtime, {.distances = distances.data()});
  return distances;
}

/// The density whose distances are sqrt(u'S_j u) = |L_j' u|. With the columns in reverse order
/// that factor is lower triangular too.
Density spread_density(const Density& density, const Matrix& directions, Runtime& runtime) {
  const Index d = directions.cols();
  Density spread;
  spread.form = density.form;
  spread.centres = directions.rowwise().reverse();
  if (density.form == DensityForm::diagonal) {
    spread.factors = density.factors.rowwise().reverse().cwiseInverse();
    return spread;
  }
  spread.factors = large_array<Matrix>(density.factors.rows(), d);
  runtime.parallel_for(density.factors.rows() / d, [&](Index j) {
    spread.factors.middleRows(j * d, d) = root_of(density, j).transpose().reverse();
  });
  if (density.form == DensityForm::shared) {
    spread.scales = density.scales.cwiseInverse();
    spread.origin = Vector::Zero(d);
  }
  return spread;
}

/// The cost of a screened pass if every component had the typical covariance. `points` are the
/// whitened centres, and `rows` a few whitened rows.
double forecast(const Costs& costs, const Matrix& points, const Matrix& rows, double margin) {
  std::vector<Index> anchors(rows.rows());
  Vector radii(rows.rows());
  for (Index i = 0; i < rows.rows(); ++i)
    radii[i] = (points.rowwise() - rows.row(i)).rowwise().squaredNorm().minCoeff(&anchors[i]);
  std::ranges::sort(radii);
  const double median = std::sqrt(radii[radii.size() / 2]);
  // The farthest row of a group is most of the way to being a stray, in radius and in advance.
  const double advance = 0.7 * (straying_ratio(points.cols()) - 1) * median;
  const double reach = std::sqrt(std::pow(median + advance, 2) + (2 * margin));
  const Index n_strays = (radii.array().sqrt() > straying_ratio(points.cols()) * median).count();
  Index n_measured = 0;
  Index n_evaluated = n_strays * points.rows();
  for (const Index a : anchors) {
    const Vector gaps = (points.rowwise() - points.row(a)).rowwise().norm();
    n_measured += (gaps.array() <= median + advance + reach).count();
    n_evaluated += (gaps.array() <= advance + reach).count();
  }
  const auto n_pairs = static_cast<double>(rows.rows() * points.rows());
  return costs.screened_pass(static_cast<double>(n_measured) / n_pairs,
                             static_cast<double>(n_evaluated) / n_pairs);
}

}  // namespace

double straying_ratio(Index n_columns) {
  return 1 + (4 / std::sqrt(static_cast<double>(n_columns)));
}

std::optional<Screen> Screen::if_worthwhile(const PassSpec& spec, double margin, double epsilon,
                                            const Samples& samples, Runtime& runtime) {
  const Density& density = spec.density;
  const Index k = density.centres.rows();
  const Index d = density.centres.cols();
  if (k < kLeastComponents || !is_one_quadratic_form(density)) return {};
  const Costs costs(spec, margin, samples.rows);
  const double most = kWorthwhile * costs.plain_pass();
  if (costs.screened_pass(0, 0) > most || costs.forecast() > kMostForecast * costs.plain_pass())
    return {};

  const Matrix whitener = typical_whitener(density);
  const Vector origin = density.centres.colwise().mean();
  const Matrix centred = density.centres.rowwise() - origin.transpose();
  // Dot products lose the square of this factor in precision.
  const double magnification =
      Factor(whitener).worst_error(centred.cwiseAbs().colwise().maxCoeff());
  const Matrix points = Factor(whitener).apply(centred);
  const Matrix rows =
      Factor(whitener).apply(Matrix::NullaryExpr(kSampledRows, d, [&](Index i, Index a) {
        const Index column = density.columns.empty() ? a : density.columns[a];
        return samples(i * samples.rows / kSampledRows, column) - origin[a];
      }));
  if (!(magnification * magnification * epsilon < 0.1) || !rows.allFinite() ||
      !(forecast(costs, points, rows, margin) < most))
    return {};

  Density linear;
  linear.form = DensityForm::linear;
  linear.columns = density.columns;
  linear.centres = density.centres;
  linear.origin = origin;
  linear.offsets = -0.5 * points.rowwise().squaredNorm();
  linear.factors =
      Factor(whitener).is_diagonal() ? Factor(whitener).apply(points) : Matrix(points * whitener);
  if (!(linear.factors.array().abs() < kMaxMagnitude).all()) return {};
  Density whitened;
  whitened.form = DensityForm::diagonal;
  whitened.centres = points;
  whitened.factors = Matrix::Ones(k, d);

  Screen screen(spec, margin);
  screen.gaps_ = distances_between(std::move(whitened), runtime);
  screen.spreads_ = distances_between(spread_density(density, linear.factors, runtime), runtime);
  screen.anchoring_ = nearest_request(std::move(linear));
  return screen;
}

void Screen::find_near(Index anchor, double floor, std::vector<Index>& near) const {
  const double radius = std::sqrt(2 * std::max(0.0, spec_->density.offsets[anchor] - floor));
  near.clear();
  for (Index j = 0; j < gaps_.cols(); ++j) {
    if (j == anchor || may_be_near(j, anchor, floor, radius * spreads_(j, anchor)))
      near.push_back(j);
  }
}

bool Screen::may_be_near(Index j, Index anchor, double floor, double advance) const {
  const double gap = gaps_(anchor, j);
  const double spread = spreads_(anchor, j);
  const double left = std::max(0.0, ((1 - kSlack) * gap * gap) - advance);
  return !(left * left >
           2 * spread * spread * std::max(0.0, spec_->density.offsets[j] - floor + margin_));
}

bool Screen::repays_measuring(Index count) const {
  // The components fill the lanes of whole strips, and about half of them are ruled out.
  const Costs costs(*spec_, margin_, 1);
  return static_cast<double>(count - 1) * costs.exact() >
         2 * static_cast<double>(count + 48) * costs.dot_product();
}

}  // namespace mixscout
