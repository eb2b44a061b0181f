#include <algorithm>
#include <numeric>

#include "base/large_array.hpp"
#include "base/require.hpp"
#include "base/runtime.hpp"
#include "model/family.hpp"

namespace mixscout {

Draws sample(const Mixture& mixture, Index n_rows, std::uint64_t seed, const Control& control) {
  constexpr Index kMostCells = Index{1} << 36;
  constexpr Index kBlock = 2048;
  mixture.validate();
  const Index k = mixture.n_components();
  const Index d = mixture.n_columns();
  require(n_rows >= 1 && n_rows <= kMostCells / d, "n_samples must be from 1 to ", kMostCells / d,
          ", not ", n_rows);
  const Sampler draw = rules_of(mixture.family).sampler(mixture);
  std::vector<double> cumulative(k);
  std::partial_sum(mixture.weights.begin(), mixture.weights.end(), cumulative.begin());
  const double total = cumulative.back() + (mixture.noise ? mixture.noise->weight : 0);

  Draws draws{large_array<Matrix>(n_rows, d), large_array<Labels>(n_rows, 1)};
  Runtime runtime(control);
  runtime.parallel_for((n_rows + kBlock - 1) / kBlock, [&](Index block) {
    Random random(derive(seed, block));
    for (Index row = block * kBlock; row < std::min(n_rows, (block + 1) * kBlock); ++row) {
      const double place = random.uniform() * total;
      const Index j = std::ranges::count_if(cumulative, [&](double sum) { return sum <= place; });
      if (j == k && mixture.noise) {
        draws.labels[row] = kNoLabel;
        for (Index a = 0; a < d; ++a) {
          draws.values(row, a) =
              std::lerp(mixture.noise->lower[a], mixture.noise->upper[a], random.uniform());
        }
      } else {
        const Index component = draws.labels[row] = std::min(j, k - 1);
        draw(component, random, &draws.values(row, 0));
      }
    }
  });
  return draws;
}

}  // namespace mixscout
