#include "grouping/association.hpp"

#include <algorithm>
#include <cmath>

#include "base/indexing.hpp"

namespace mixscout {
namespace {

/// The entropy of the shares of some counts, times their sum.
double total_entropy(const Vector& counts) {
  return -(counts.array() * (counts.array().max(1e-300) / counts.sum()).log()).sum();
}

Vector level_counts(const Layout& layout, const Components& group, std::size_t column) {
  Vector counts = 0 * layout.cell(group[0]).levels[column];
  for (const Index j : group) counts += layout.masses()[j] * layout.cell(j).levels[column];
  return counts;
}

}  // namespace

double association(const Layout& layout, const Components& first, const Components& second) {
  const Vector masses{{take(layout.masses(), first).sum(), take(layout.masses(), second).sum()}};
  double sum = 0, most = 0;
  for (std::size_t column = 0; column < layout.cell(0).levels.size(); ++column) {
    const Vector a = level_counts(layout, first, column), b = level_counts(layout, second, column);
    const auto n_free = static_cast<double>(((a + b).array() >= 1).count() - 1);
    const double gain = total_entropy(a + b) - total_entropy(a) - total_entropy(b) -
                        (0.5 * std::max(n_free, 1.0) * std::log1p(masses.sum()));
    sum += std::max(gain, 0.0);
    most = std::max(most, gain);
  }
  return (sum - most) / total_entropy(masses);
}

}  // namespace mixscout
