// Either side of every branch of the clustering's tree is a candidate. Its evidence is the sum of:
//   the log-likelihood ratio of its having fewer labels than its share of the known classes would;
//   its remoteness: how far its rows lie from those classes, compared with held-out labelled rows;
//   the depth of the valley between it and the node that it joins;
//   its size, if it is a large cluster with no label.
#include "estimators/classifier/new_classes.hpp"

#include <algorithm>
#include <cmath>

#include "base/indexing.hpp"
#include "base/require.hpp"
#include "estimators/classifier/blocks.hpp"

namespace mixscout::classifier {
namespace {

constexpr double kEnoughEvidence = 4.5;
/// A new class has at most this share of the labels that it would have as part of the known ones.
constexpr double kMostLabels = 0.5;
constexpr int kOddsSteps = 8;
/// Fewer rows than this are outliers, not a class.
constexpr double kLeastRows = 10;
/// A valley's depth is log(kPlainValley / valley), for valleys down to kEmptyValley.
constexpr double kPlainValley = 0.5, kEmptyValley = 0.005;
/// A group of so many rows gets half of a positive depth, since real data has many small clumps.
constexpr double kClumpRows = 50;
/// A negative depth counts so many times, since any class has parts that lack labels by chance.
constexpr double kFlatWeight = 3;
/// A cluster with no label at all, and more than this share of the rows, gains kSizeWeight times
/// the log of the excess. Where labels are too few to be missed, that is what tells.
constexpr double kLargeShare = 0.1, kSizeWeight = 2;
/// The most that remoteness gives a cluster of its own, and a part of one, which may be its tail.
constexpr double kMostRemote = 4, kMostRemotePart = 2;
constexpr Regularisation kRemotenessRegularisation{
    .pooled_rows = 15, .diagonal = 0.2, .blur = 0.01};
/// So many rows of a new class are labelled with it.
constexpr Index kSeedRows = 32;

/// Fine components, ascending.
using Leaves = std::vector<Index>;

Leaves without(const Leaves& leaves, const Leaves& removed) {
  Leaves left;
  std::ranges::set_difference(leaves, removed, std::back_inserter(left));
  return left;
}

/// What parts a group from its neighbour.
struct Boundary {
  double valley = 1;
  bool is_cut = false;  ///< Whether the clustering finds them to be different clusters.
};

/// For each row, the log of its squared distance from the nearest known class over the median of
/// the held-out labelled rows. It is 0 if no class has two labels.
Vector remoteness_of(const Sample& sample, const Folds& folds, Runtime& runtime) {
  const Table& table = sample.table;
  const auto distances = [&](Index fold) {
    return Distances(
        normal_classes(folds.kept_moments(fold), sample.variances, kRemotenessRegularisation));
  };
  const Vector weights = folds.predictable_weights();
  if (weights.sum() == 0) return Vector::Zero(table.rows());
  const Vector held_out = folds.cross_predict(
      1,
      [&](Index fold, const Table& rows) -> Matrix {
        return distances(fold).log_per_column(rows.values);
      },
      runtime);
  Vector logs(table.rows());
  const Distances from_all = distances(Folds::kNone);
  for_each_block(table.values, first_indices(table.values.cols()), runtime,
                 [&](Index first, const Matrix& block) {
                   logs.segment(first, block.rows()) = from_all.log_per_column(block);
                 });
  logs(folds.positions()) = held_out;
  // The limits keep a few rows from deciding a group's mean.
  return (logs.array() - quantile(held_out, weights, 0.5))
      .max(-kMostRemotePart)
      .min(2 * kMostRemote);
}

/// Sums over the rows of each fine component, from which those of any group follow.
class Census {
 public:
  Census(const Sample& sample, const FineTree& tree, const Matrix& probabilities,
         const Vector& remoteness, double n_unlabelled)
      : rows_(tree.components.n_components()),
        masses_(Matrix::Zero(std::ssize(rows_), probabilities.cols())),
        labels_(masses_),
        stray_labels_(Vector::Zero(masses_.cols())),
        remoteness_(Vector::Zero(masses_.rows())) {
    const Table& table = sample.table;
    double farthest_label = 0;
    for (Index i = 0; i < table.rows(); ++i) {
      Index j = 0;
      tree.responsibilities.row(i).maxCoeff(&j);
      remoteness_[j] += table.weights[i] * remoteness[i];
      if (table.labels[i] == kNoLabel) {
        rows_[j].push_back(i);
        // Squared, since small doubts about a large class would add up to much of a rare one.
        masses_.row(j) += table.weights[i] * probabilities.row(i).normalized().cwiseAbs2();
      } else {
        labels_(j, table.labels[i]) += table.weights[i];
        farthest_label = std::max(farthest_label, remoteness[i]);
      }
    }
    n_rows_ = masses_.rowwise().sum() * (n_unlabelled / masses_.sum());
    masses_ += labels_;
    // A class's odd labels do not claim a component whose rows lie farther from the classes than
    // any labelled row does.
    const Vector halves = labels_.colwise().sum() / 2;
    for (Index j = 0; j < masses_.rows(); ++j) {
      if (remoteness_[j] <= farthest_label * masses_.row(j).sum()) continue;
      const Vector own = labels_.row(j);
      const Vector strays = (own.array() < halves.array()).select(own, 0);
      stray_labels_ += strays;
      labels_.row(j) -= strays;
    }
  }

  /// The unlabelled rows, ascending.
  [[nodiscard]] std::vector<Index> rows_of(const Leaves& leaves) const {
    std::vector<Index> rows;
    for (const Index j : leaves) rows.insert(rows.end(), rows_[j].begin(), rows_[j].end());
    std::ranges::sort(rows);
    return rows;
  }

  /// Compares these components with the `others`, which the known classes keep.
  [[nodiscard]] NewClass weigh(const Leaves& leaves, const Leaves& others,
                               Boundary boundary) const {
    const Vector masses = take_rows(masses_, leaves).colwise().sum();
    const Vector labels = take_rows(labels_, leaves).colwise().sum();
    const Vector all_masses = masses + take_rows(masses_, others).colwise().sum().transpose();
    const Vector all_labels =
        labels + stray_labels_ + take_rows(labels_, others).colwise().sum().transpose();
    const Vector shares = masses.cwiseQuotient(all_masses.cwiseMax(1e-300)).cwiseMin(1 - 1e-9);
    NewClass group{.n_rows = take(n_rows_, leaves).sum(),
                   .n_labels = labels.sum(),
                   .expected_labels = shares.dot(all_labels),
                   .remoteness = take(remoteness_, leaves).sum() / std::max(masses.sum(), 1e-300),
                   .valley = boundary.valley};
    // Each class's labels fall in the group binomially, at odds that are `odds` times its share's.
    // Their estimate is the fixed point at which the expected labels are the observed ones.
    double odds = 1;
    for (int step = 0; step < kOddsSteps; ++step) {
      const double exposure =
          all_labels.dot((shares.array() / (1 - ((1 - odds) * shares.array()))).matrix());
      odds = std::min(1.0, group.n_labels / std::max(exposure, 1e-300));
    }
    const double lack_of_labels =
        (group.n_labels > 0 ? group.n_labels * std::log(odds) : 0) -
        all_labels.dot((1 - ((1 - odds) * shares.array())).log().matrix());
    const double depth = std::log(kPlainValley / std::max(group.valley, kEmptyValley));
    const double trust = boundary.is_cut ? group.n_rows / (group.n_rows + kClumpRows) : 0;
    group.evidence = lack_of_labels +
                     std::min(group.remoteness, boundary.is_cut ? kMostRemote : kMostRemotePart) +
                     (depth * (depth > 0 ? trust : kFlatWeight));
    if (boundary.is_cut && group.n_labels == 0) {
      const double excess = group.n_rows / (kLargeShare * n_rows_.sum());
      group.evidence += kSizeWeight * std::log(std::max(excess, 1.0));
    }
    return group;
  }

 private:
  std::vector<std::vector<Index>> rows_;
  Matrix masses_, labels_;  ///< Components by known classes.
  Vector stray_labels_;
  Vector remoteness_;
  Vector n_rows_;  ///< The unlabelled rows of the data that each stands for.
};

struct Candidate {
  Leaves leaves;
  Boundary boundary;
  NewClass facts;

  [[nodiscard]] bool is_unclaimed() const {
    return facts.n_labels <= kMostLabels * facts.expected_labels && facts.n_rows > kLeastRows - 0.5;
  }
  [[nodiscard]] bool outranks(const Candidate& other) const {
    if (is_unclaimed() != other.is_unclaimed()) return is_unclaimed();
    return facts.evidence > other.facts.evidence;
  }
};

class Scan {
 public:
  Scan(const FineTree& tree, const Census& census)
      : tree_(tree), census_(census), boundaries_((2 * tree.joins.size()) + 1) {
    for (Index j = 0; j < tree.components.n_components(); ++j) nodes_.push_back({j});
    for (const Join& join : tree.joins) {
      Leaves leaves;
      std::ranges::merge(nodes_[join.left], nodes_[join.right], std::back_inserter(leaves));
      nodes_.push_back(std::move(leaves));
      boundaries_[join.left] = boundaries_[join.right] = boundary_of(join);
    }
  }

  /// Takes the best node while it has enough evidence. The clustering's own clusters then gather
  /// them: the parts of one cluster are one class, and a node that spans several is several.
  [[nodiscard]] std::vector<Candidate> supported() const {
    std::vector<Candidate> nodes;
    while (std::optional<Candidate> next = best_beside(nodes)) {
      if (!next->is_unclaimed() || next->facts.evidence < kEnoughEvidence) break;
      nodes.push_back(std::move(*next));
    }
    const Labels& clusters = tree_.clusters;
    std::vector<Leaves> parts(clusters.maxCoeff() + 1);
    std::vector<Boundary> boundaries(parts.size());
    for (const Candidate& node : nodes) {
      for (const Index j : node.leaves) {
        if (parts[clusters[j]].empty()) boundaries[clusters[j]] = node.boundary;
        parts[clusters[j]].push_back(j);
      }
    }
    const Leaves known = left_by(nodes);
    std::vector<Candidate> classes;
    for (std::size_t c = 0; c < parts.size(); ++c) {
      std::ranges::sort(parts[c]);
      Candidate part = candidate(parts[c], known, boundaries[c]);
      if (part.is_unclaimed()) classes.push_back(std::move(part));
    }
    std::ranges::stable_sort(classes, &Candidate::outranks);
    return classes;
  }

  /// Takes the best other node or divides a class at its highest join, whichever leaves the better
  /// evidence. Returns false if neither can be done.
  bool add_class(std::vector<Candidate>& classes) const {
    std::optional<Candidate> best = best_beside(classes);
    std::optional<std::pair<std::size_t, Candidate>> remainder;
    const Leaves known = left_by(classes);
    for (std::size_t c = 0; c < classes.size(); ++c) {
      std::vector<Candidate> parts = divided(classes[c].leaves, known);
      if (parts.empty() || (best && !parts[1].outranks(*best))) continue;
      best = std::move(parts[1]);
      remainder = {c, std::move(parts[0])};
    }
    if (!best) return false;
    if (remainder) classes[remainder->first] = std::move(remainder->second);
    classes.push_back(std::move(*best));
    return true;
  }

 private:
  [[nodiscard]] Candidate candidate(const Leaves& leaves, const Leaves& known,
                                    Boundary boundary) const {
    return {leaves, boundary, census_.weigh(leaves, known, boundary)};
  }

  [[nodiscard]] Boundary boundary_of(const Join& join) const {
    return {1 - join.separation,
            tree_.clusters[nodes_[join.left][0]] != tree_.clusters[nodes_[join.right][0]]};
  }

  [[nodiscard]] Leaves left_by(const std::vector<Candidate>& taken) const {
    Leaves left = nodes_.back();
    for (const Candidate& other : taken) left = without(left, other.leaves);
    return left;
  }

  [[nodiscard]] std::optional<Candidate> best_beside(const std::vector<Candidate>& taken) const {
    const Leaves left = left_by(taken);
    std::optional<Candidate> best;
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      const Leaves outside = without(left, nodes_[node]);
      const Leaves inside = without(left, outside);
      if (inside.empty()) continue;
      for (Candidate next : {candidate(inside, outside, boundaries_[node]),
                             candidate(outside, inside, boundaries_[node])}) {
        if (next.facts.n_rows > 0 && (!best || next.outranks(*best))) best = std::move(next);
      }
    }
    return best;
  }

  /// The two parts, the better first; none if the rows lie in one component.
  [[nodiscard]] std::vector<Candidate> divided(const Leaves& whole, const Leaves& known) const {
    for (auto join = tree_.joins.rbegin(); join != tree_.joins.rend(); ++join) {
      const Leaves right = without(whole, nodes_[join->left]);
      std::vector parts{candidate(without(whole, right), known, boundary_of(*join)),
                        candidate(right, known, boundary_of(*join))};
      if (parts[0].facts.n_rows == 0 || parts[1].facts.n_rows == 0) continue;
      std::ranges::stable_sort(parts, &Candidate::outranks);
      return parts;
    }
    return {};
  }

  const FineTree& tree_;
  const Census& census_;
  std::vector<Leaves> nodes_;
  std::vector<Boundary> boundaries_;  ///< Between each node and the one that it joins.
};

/// A new class, with its unlabelled rows.
struct Found {
  NewClass facts;
  std::vector<Index> rows;
};

/// For more classes than there are components: halves the one with most rows along the column in
/// which it is widest. Each half has half of its evidence.
void halve_largest(const Sample& sample, std::vector<Found>& classes) {
  Found& whole =
      *std::ranges::max_element(classes, {}, [](const Found& c) { return c.rows.size(); });
  const Matrix values = take_rows(sample.completed, whole.rows);
  const Vector scatters = (values.rowwise() - values.colwise().mean()).colwise().squaredNorm();
  Index widest = 0;
  scatters.cwiseQuotient(sample.variances.total).maxCoeff(&widest);
  std::ranges::stable_sort(whole.rows, {},
                           [&](Index row) { return sample.completed(row, widest); });
  for (double NewClass::* sum :
       {&NewClass::n_rows, &NewClass::n_labels, &NewClass::expected_labels, &NewClass::evidence})
    whole.facts.*sum /= 2;
  const auto middle = whole.rows.begin() + (std::ssize(whole.rows) / 2);
  Found half{whole.facts, {middle, whole.rows.end()}};
  whole.rows.erase(middle, whole.rows.end());
  classes.push_back(std::move(half));
}

}  // namespace

Table Discovery::seeded(Table table, Index n_known) const {
  const auto rows = rows_by_class(members, n_known + std::ssize(classes));
  for (Index c = n_known; c < std::ssize(rows); ++c) {
    const std::vector<Index> seeds = spaced(rows[c], kSeedRows);
    table.labels(seeds).setConstant(c);
    table.weights(seeds).setOnes();
  }
  return table;
}

Discovery find_new_classes(const Sample& sample, const FineTree& tree, const Folds& folds,
                           const Matrix& probabilities, const NewClassRules& rules,
                           Runtime& runtime) {
  Discovery discovery{.classes = {}, .members = sample.table.labels};
  const Index n_free = (sample.table.labels.array() == kNoLabel).count();
  require(rules.count.value_or(0) <= n_free, "n_new_classes is ", rules.count.value_or(0),
          ", but only ", n_free, " different rows are unlabelled");
  if (n_free == 0 || rules.count == 0) return discovery;

  const Census census(sample, tree, probabilities, remoteness_of(sample, folds, runtime),
                      rules.n_unlabelled);
  const Scan scan(tree, census);
  std::vector<Candidate> groups = scan.supported();
  groups.resize(std::min(std::ssize(groups), rules.count.value_or(rules.most)));
  while (std::ssize(groups) < rules.count.value_or(0) && scan.add_class(groups)) runtime.poll();
  std::vector<Found> classes;
  classes.reserve(groups.size());
  for (const Candidate& group : groups)
    classes.push_back({group.facts, census.rows_of(group.leaves)});
  while (std::ssize(classes) < rules.count.value_or(0)) halve_largest(sample, classes);

  std::ranges::stable_sort(classes, std::greater(), [](const Found& c) { return c.facts.n_rows; });
  for (const Found& found : classes) {
    discovery.members(found.rows).setConstant(folds.n_classes() + std::ssize(discovery.classes));
    discovery.classes.push_back(found.facts);
  }
  return discovery;
}

}  // namespace mixscout::classifier
