#include "grouping/tree.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/indexing.hpp"
#include "base/require.hpp"
#include "base/sorting.hpp"

namespace mixscout {
namespace {

/// Beyond this depth a gap is clear: its ratio is below a tenth.
constexpr double kClearDepth = 2;
/// A group beyond a clear gap is set aside in joining one that is so many times its size.
constexpr double kFarLarger = 20;
/// Inside a cluster, a part with this share of the rows is as substantial as a larger one.
/// Otherwise the halves of the largest group would come before any distinct subgroup.
constexpr double kSubstantialPart = 0.02;
/// Empty gaps differ only in length, which raises a join by at most this factor. It does so between
/// sides of like size, so that a small far group is still joined early.
constexpr double kMostForLength = 3, kLikeSize = 4, kEmptyGap = 0.99;

double median_length(const std::vector<Link>& links) {
  std::vector<double> lengths;
  for (const Link& link : links) {
    if (link.is_cut) lengths.push_back(link.length);
  }
  return lengths.empty() ? 1 : std::max(median(lengths), 1e-300);
}

}  // namespace

std::vector<Join> tree_of(std::vector<Link> links, const Vector& sizes, double least_size) {
  const Index k = sizes.size();
  std::vector<Index> nodes = first_indices(k);  // The node that now holds each component.
  Vector node_sizes(2 * k);
  node_sizes.head(k) = sizes;
  const double usual_length = median_length(links);
  // The root of Ward's weight a b / (a + b), as a share of all rows, raised for distinct sides.
  const auto height_of = [&](const Link& link) {
    const double a = node_sizes[nodes[link.face.first]], b = node_sizes[nodes[link.face.second]];
    const double weight = a * b / std::max(a + b, 1e-300) / sizes.sum();
    const double distinctness = std::exp(link.separation) / std::sqrt(link.contact);
    if (!link.is_cut) {
      return std::sqrt(std::min(weight, kSubstantialPart) * distinctness) * link.spacing /
             Link::kMostSpacing;
    }
    const bool has_length =
        link.separation > kEmptyGap && kLikeSize * std::min(a, b) > std::max(a, b);
    return std::sqrt(weight * distinctness) *
           (has_length ? std::clamp(link.length / usual_length, 1.0, kMostForLength) : 1);
  };
  std::vector<Join> tree;
  double base = 0, last = 0;
  while (!links.empty()) {
    const auto next = std::ranges::min_element(
        links, {}, [&](const Link& link) { return std::pair(link.is_cut, height_of(link)); });
    last = std::max(last, (next->is_cut ? base : 0) + height_of(*next));
    if (!next->is_cut) base = last;
    Index left = nodes[next->face.first], right = nodes[next->face.second];
    if (node_sizes[left] > node_sizes[right]) std::swap(left, right);
    const bool is_small =
        node_sizes[left] < least_size || kFarLarger * node_sizes[left] < node_sizes[right];
    const Index node = k + std::ssize(tree);
    tree.push_back({left, right, last, next->separation, is_small && next->depth > kClearDepth});
    node_sizes[node] = node_sizes[left] + node_sizes[right];
    std::ranges::replace_if(nodes, [&](Index old) { return old == left || old == right; }, node);
    links.erase(next);
  }
  return tree;
}

void check_tree(const std::vector<Join>& tree, Index k) {
  require(std::ssize(tree) == k - 1, "the tree needs ", k - 1, " joins, not ", tree.size());
  std::vector<bool> is_free(k, true);
  for (const Join& join : tree) {
    for (const Index node : {join.left, join.right}) {
      require(node >= 0 && node < std::ssize(is_free) && is_free[node], "the tree joins node ",
              node, ", which is not there to be joined");
      is_free[node] = false;
    }
    require(join.height >= 0 && std::isfinite(join.height), "a join's height is not valid");
    is_free.push_back(true);
  }
}

Grouping grouping_at(const std::vector<Join>& tree, const Vector& weights, Index n_clusters) {
  const Index k = weights.size();
  Grouping grouping{Labels(k), Mask::Constant(k, false)};
  std::vector<Components> nodes(k);
  for (Index j = 0; j < k; ++j) nodes[j] = {j};
  for (Index i = 0; i < k - n_clusters; ++i) {
    const Components left = std::exchange(nodes[tree[i].left], {});
    if (tree[i].sets_aside) grouping.strays(left).setConstant(true);
    Components both = std::exchange(nodes[tree[i].right], {});
    both.insert(both.end(), left.begin(), left.end());
    nodes.push_back(std::move(both));
  }
  std::erase_if(nodes, [](const Components& node) { return node.empty(); });
  std::ranges::stable_sort(nodes, std::greater{},
                           [&](const Components& node) { return weights(node).sum(); });
  for (Index cluster = 0; cluster < n_clusters; ++cluster)
    grouping.groups(nodes[cluster]).setConstant(cluster);
  return grouping;
}

double separation_at(const std::vector<Join>& tree, Index n_clusters) {
  double least = 1;
  for (auto join = tree.rbegin(); join != tree.rbegin() + n_clusters - 1; ++join)
    least = std::min(least, join->separation);
  return least;
}

std::vector<Index> levels_that_stand_out(const std::vector<Join>& tree) {
  const Index k = std::ssize(tree) + 1;
  // The step up from a level, weighted by how distinct the next two to be joined are.
  const auto prominence = [&](Index n_clusters) {
    const Join& next = tree[k - n_clusters];
    const double last = n_clusters < k ? tree[k - n_clusters - 1].height : 0;
    return (1 - std::pow(last / std::max(next.height, 1e-300), 2)) * (0.1 + next.separation) *
           next.height;
  };
  std::vector<Index> levels;
  for (Index n_clusters = 2; n_clusters <= k; ++n_clusters) levels.push_back(n_clusters);
  std::ranges::stable_sort(levels, std::greater{}, prominence);
  return levels;
}

}  // namespace mixscout
