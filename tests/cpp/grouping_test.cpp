#include <cmath>
#include <numbers>

#include "checks.hpp"
#include "grouping/association.hpp"
#include "grouping/tree.hpp"

namespace mixscout::tests {
namespace {

/// A normal density on a fine grid, as points that weigh `mass` in all.
Side normal_side(double centre, double mass) {
  constexpr double kStep = 0.01;
  Side side;
  for (int i = -500; i <= 500; ++i) {
    const double z = i * kStep;
    side.points.push_back(
        {centre + z, mass * kStep * std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi)});
  }
  return side;
}

Side even_side(double from, double to) {
  Side side;
  for (int i = 0; i < 1000; ++i) side.points.push_back({std::lerp(from, to, (i + 0.5) / 1000), 1});
  return side;
}

/// Cells of 500 rows on a line, each evenly spread over a unit about its centre.
Layout even_cells(const std::vector<double>& centres) {
  constexpr Index kRows = 500;
  const Index k = std::ssize(centres);
  std::vector<Cell> cells;
  Matrix shared = Matrix::Zero(k, k);
  for (Index a = 0; a < k; ++a) {
    cells.push_back({Vector::Constant(1, centres[a]), Matrix::Constant(1, 1, 1.0 / 12),
                     Vector::LinSpaced(kRows, -0.499, 0.499), Vector::Ones(kRows)});
    for (Index b = 0; b < k; ++b) shared(a, b) = std::abs(centres[a] - centres[b]) < 1.01 ? 40 : 0;
    shared(a, a) = kRows - (shared.row(a).sum() - 40);
  }
  return {std::move(cells), shared, Vector::Constant(1, 1e-12)};
}

}  // namespace

TEST_CASE("grouping: the valley between two normal groups is that of their smoothed densities") {
  constexpr double kSmoothing = 0.3;
  for (const double gap : {3.0, 4.0, 5.0}) {
    const Valley valley = valley_between(normal_side(0, 1e6), normal_side(gap, 1e6), kSmoothing);
    const double exponent = gap * gap / (1 + (kSmoothing * kSmoothing));
    const double expected = 2 * std::exp(-exponent / 8) / (1 + std::exp(-exponent / 2));
    CHECK(valley.ratio == doctest::Approx(expected).epsilon(0.02));
  }
}

TEST_CASE("grouping: the evidence for a valley grows as the root of the rows") {
  const auto z = [](double mass) {
    return valley_between(normal_side(0, mass), normal_side(4, mass), 0.3).z;
  };
  CHECK(z(4000) == doctest::Approx(2 * z(1000)));
}

TEST_CASE("grouping: the halves of an even spread have no valley") {
  CHECK(valley_between(even_side(0, 1), even_side(1, 2), 0.3).ratio > 0.98);
}

TEST_CASE("grouping: chains of cells are cut at their gaps, and nowhere else") {
  const Layout layout = even_cells({0, 1, 2, 3, 9, 10, 20});
  const Control control;
  Runtime runtime(control);
  const std::vector<Link> links = link_components(layout, layout.masses(), 5, {}, runtime);
  REQUIRE(links.size() == 6);
  CHECK(std::ranges::count_if(links, &Link::is_cut) == 2);
  const std::vector<Join> tree = tree_of(links, layout.masses(), 5);
  check_tree(tree, 7);
  CHECK(std::ranges::is_sorted(tree, {}, &Join::height));
  CHECK(identical(grouping_at(tree, layout.masses(), 3).groups, Labels{{0, 0, 0, 0, 1, 1, 2}}));
  CHECK(separation_at(tree, 3) > 0.95);
  CHECK(separation_at(tree, 4) < 0.1);

  const std::vector<Link> large = link_components(layout, layout.masses(), 600, {}, runtime);
  CHECK(std::ranges::count_if(large, &Link::is_cut) == 1);
}

TEST_CASE("grouping: each column that tells two groups apart counts, but for the first") {
  const auto association_of = [](Index n_telling) {
    std::vector<Cell> cells;
    for (const double side : {0, 1}) {
      cells.push_back({Vector::Zero(1), Matrix::Ones(1, 1), Vector::Zero(1),
                       Vector::Constant(1, 1e6), std::vector(4, Vector{{0.5, 0.5}})});
      std::fill_n(cells.back().levels.begin(), n_telling, Vector{{side, 1 - side}});
    }
    return association({std::move(cells), Matrix::Ones(2, 2), Vector::Ones(1)}, {0}, {1});
  };
  CHECK(association_of(0) == 0);
  CHECK(association_of(1) == 0);
  CHECK(association_of(3) == doctest::Approx(2).epsilon(1e-4));
}

TEST_CASE("grouping: joins that make no tree are refused") {
  CHECK_REFUSED(check_tree({{0, 1}}, 3), "needs 2 joins");
  CHECK_REFUSED(check_tree({{0, 1}, {1, 3}}, 3), "node 1");
  CHECK_REFUSED(check_tree({{0, 1}, {2, 4}}, 3), "node 4");
}

}  // namespace mixscout::tests
