#include "grouping/closeness.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/covariance.hpp"
#include "engine/compiled_pass.hpp"
#include "model/components.hpp"
#include "model/mixture_density.hpp"

namespace mixscout {
namespace {

/// Two groups are one if this share of the smaller would be mistaken for the larger...
constexpr double kConfusion = 0.13;
/// ...unless the density between them dips below this share of the lower peak.
constexpr double kValley = 0.6;
/// They are also one if a centre lies within this many deviations of the other group, and...
constexpr double kInside = 1.7;
/// ...they mingle at all. A core that can be told from its halo without error stays apart.
constexpr double kMingling = 0.01;
/// A group with less than this share of its neighbour's rows may be a piece of its tail, so it
/// needs less confusion, in proportion.
constexpr double kTailShare = 0.15;
/// The distance at which a group is a new class even though it is too small to expect a label.
constexpr double kUnremarkableDistance = 5;
/// A background has two centres within kCovered of its deviations that are kFarApart in theirs.
constexpr double kCovered = 3;
constexpr double kFarApart = 10;

Matrix shared_responsibilities(const Mixture& mixture, const Table& table, Runtime& runtime) {
  constexpr Index kBlock = 2048;
  const Index k = mixture.n_components();
  PassSpec request;
  request.density = density_of(mixture);
  request.density.classes = {};
  request.order = MomentOrder::none;
  request.expect_missing = table.values.hasNaN();
  const CompiledPass pass(request, mixture.n_columns());
  Matrix shared = Matrix::Zero(k, k);
  Matrix shares(kBlock, k + (mixture.noise ? 1 : 0));
  for (Index first = 0; first < table.rows(); first += kBlock) {
    const Index count = std::min(kBlock, table.rows() - first);
    pass.run(table.values.middleRows(first, count), runtime, {.probabilities = shares.data()});
    for (Index row = 0; row < count; ++row) {
      for (Index j = 0; j < k; ++j) {
        if (shares(row, j) > 1e-6)
          shared.row(j) += table.weights[first + row] * shares(row, j) * shares.row(row).head(k);
      }
    }
  }
  return shared;
}

double squared_distance(const Matrix& covariance, const Vector& gap, Vector* direction = nullptr) {
  const Matrix whitener = Covariance(covariance).whitener();
  const Matrix full = Factor(whitener).dense();
  const Vector whitened = full * gap;
  if (direction != nullptr) *direction = full.transpose() * whitened;
  return whitened.squaredNorm();
}

}  // namespace

Closeness::Closeness(const Mixture& mixture, const Table& table, const Context& context,
                     Runtime& runtime)
    : shared_(shared_responsibilities(mixture, table, runtime)), context_(context) {
  for (Index j = 0; j < mixture.n_components(); ++j) {
    const double mass = std::max(context.n_rows * mixture.weights[j], 1e-6);
    const bool is_labelled = mixture.classes.size() > 0 && mixture.classes[j] != kNoLabel;
    components_.push_back(
        {mass, is_labelled ? mass : 0, mixture.means.row(j), mass * mixture.covariance(j)});
  }
}

Moments Closeness::moments_of(const Components& group) const {
  Moments moments;
  for (const Index j : group) moments += components_[j];
  return moments;
}

// That a group has no labelled row is evidence of a new class only if it is large enough to expect
// some. Each label that it lacks lowers the distance asked of it by one deviation.
double Closeness::distance_for_new_class(const Moments& group) const {
  if (context_.labelled_share == 0 || group.labelled_mass > 0) return 0;
  return kUnremarkableDistance - (context_.labelled_share * group.mass);
}

bool Closeness::is_background(Index component) const {
  const Moments& own = components_[component];
  if (own.labelled_mass > 0) return false;
  const Matrix whitener = Covariance(own.scatter / own.mass).whitener();
  std::vector<const Moments*> inside;
  for (const Moments& other : components_) {
    if (other.mass > own.mass &&
        (Factor(whitener).dense() * (other.mean - own.mean)).norm() < kCovered)
      inside.push_back(&other);
  }
  for (std::size_t i = 0; i < inside.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      const Moments &a = *inside[i], &b = *inside[j];
      if (squared_distance((a.scatter / (2 * a.mass)) + (b.scatter / (2 * b.mass)),
                           a.mean - b.mean) > kFarApart * kFarApart)
        return true;
    }
  }
  return false;
}

double Closeness::rows_of(const Components& group) const {
  double rows = 0;
  for (const Index j : group) rows += components_[j].mass;
  return rows;
}

/// The deepest dip, as a share of the lower peak beside it, of the two groups' density along a
/// line. The groups' means project to 0 and `length`.
double Closeness::valley(const Components& a, const Components& b, const Vector& origin,
                         const Vector& direction, double length, double blur) const {
  constexpr int kPoints = 81;
  using Curve = Eigen::Array<double, kPoints, 1, Eigen::DontAlign>;
  const Curve places = Curve::LinSpaced(-0.5 * length, 1.5 * length);
  const auto density_along = [&](const Components& group) {
    Curve density = Curve::Zero();
    for (const Index j : group) {
      const Moments& component = components_[j];
      const double variance =
          (direction.dot(component.scatter * direction) / component.mass) + blur;
      density +=
          component.mass / std::sqrt(variance) *
          (-0.5 / variance * (places - direction.dot(component.mean - origin)).square()).exp();
    }
    return density;
  };
  const std::array parts{density_along(a), density_along(b)};
  const Curve density = parts[0] + parts[1] + 1e-300;
  std::array<Index, 2> peaks{};
  for (int side = 0; side < 2; ++side) parts[side].maxCoeff(&peaks[side]);
  double deepest = 1;
  for (Index i = std::ranges::min(peaks); i <= std::ranges::max(peaks); ++i) {
    deepest = std::min(deepest, density[i] / std::min(density.head(i + 1).maxCoeff(),
                                                      density.tail(kPoints - i).maxCoeff()));
  }
  return deepest;
}

double Closeness::operator()(const Components& a, const Components& b) const {
  const Moments first = moments_of(a);
  const Moments second = moments_of(b);
  const Vector gap = second.mean - first.mean;
  Vector direction;
  const double squared = squared_distance(
      (first.scatter + second.scatter) / (first.mass + second.mass), gap, &direction);
  // What the errors of two estimated means add to a squared distance.
  const double by_chance = static_cast<double>(gap.size()) * ((1 / first.mass) + (1 / second.mass));
  const double distance = std::sqrt(std::max(squared - by_chance, 1e-12));
  const double by_distance = std::max(context_.least_distance / distance, 0.01 / (1 + distance));

  double mingled = 0;
  std::array<double, 2> seen{};
  for (const Index i : a) {
    seen[0] += shared_.row(i).sum();
    for (const Index j : b) mingled += shared_(i, j);
  }
  for (const Index j : b) seen[1] += shared_.row(j).sum();
  const double confusion = mingled / std::max(std::ranges::min(seen), 1.0);
  if (confusion < 1e-5) return by_distance;

  const double depth = std::sqrt(std::min(squared_distance(first.scatter / first.mass, gap),
                                          squared_distance(second.scatter / second.mass, gap)));
  const double by_depth = std::min(confusion / kMingling, kInside / (depth + 1e-6));
  const double share = std::min(first.mass, second.mass) / std::max(first.mass, second.mass);
  const double needed = std::clamp(kConfusion * share / kTailShare, kMingling, kConfusion);
  // Few rows leave a dip uncertain, which the blur allows for.
  const double dip =
      valley(a, b, first.mean, direction, squared, squared * std::min(1.0, 0.5 * by_chance));
  const double by_confusion = confusion / needed * std::min(1.0, std::pow(dip / kValley, 8));
  const double by_labels =
      std::min(4 * confusion / kMingling,
               std::max(distance_for_new_class(first), distance_for_new_class(second)) / distance);

  return std::max({by_distance, by_depth, by_confusion, by_labels});
}

}  // namespace mixscout
