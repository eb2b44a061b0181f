#include "estimators/classifier/committee.hpp"

#include <array>
#include <cmath>

#include "base/indexing.hpp"
#include "base/require.hpp"
#include "estimators/classifier/blocks.hpp"
#include "estimators/classifier/referee.hpp"
#include "mixscout/limits.hpp"
#include "model/mixture_density.hpp"

namespace mixscout::classifier {
namespace {

/// From linear and quadratic discriminant analysis to naive Bayes.
constexpr std::array kRegularisations{
    Regularisation{.diagonal = 0.02},
    Regularisation{.diagonal = 0.1, .blur = 0.3},
    Regularisation{.diagonal = 1, .blur = 0.003},
    Regularisation{.pooled_rows = 15, .diagonal = 0.02, .blur = 0.003},
    Regularisation{.pooled_rows = 5, .diagonal = 0.3, .blur = 0.003},
    Regularisation{.pooled_rows = 5, .diagonal = 1, .blur = 0.1},
};

/// The kernel voter centres a component on each of so many labelled rows of a class. It has this
/// share of the class's variances.
constexpr Index kKernelsPerClass = 32;
constexpr double kKernelVariance = 0.5;
constexpr Regularisation kKernelRegularisation{.pooled_rows = 15, .diagonal = 1, .blur = 0.03};

/// A node of the tree has its own labels, and so many that are shared out as in its parent.
constexpr double kParentLabels = 0.5;

constexpr int kShareSteps = 30;

Voter kernel_voter(const Sample& sample, const Folds& folds, Index fold) {
  const Index n_classes = folds.n_classes();
  const Mixture classes =
      normal_classes(folds.kept_moments(fold), sample.variances, kKernelRegularisation);
  const std::vector<Index> kept = folds.kept(fold);
  const Index most =
      std::min(kKernelsPerClass, most_components(classes.n_columns(), classes.model) / n_classes);
  std::vector<std::vector<Index>> centres = rows_by_class(folds.rows().labels(kept), n_classes);
  std::vector<Index> owners;
  for (Index c = 0; c < n_classes; ++c) {
    centres[c] = spaced(centres[c], most);
    owners.insert(owners.end(), std::max<std::size_t>(centres[c].size(), 1), c);
  }
  Mixture kernels = with_components(classes, owners);
  Index j = 0;
  for (const std::vector<Index>& rows : centres) {
    j += static_cast<Index>(rows.empty());
    for (const Index row : rows) {
      kernels.means.row(j) = folds.completed().row(kept[row]);
      kernels.covariances[j] *= kKernelVariance;
      kernels.weights[j++] /= static_cast<double>(rows.size());
    }
  }
  kernels.weights /= kernels.weights.sum();
  return {.mixture = std::move(kernels), .shares = {}};
}

/// The classes' shares in each fine component. One with no label takes after its neighbours.
Matrix component_shares(const FineTree& tree, const Folds& folds, Index fold) {
  const Index k = tree.components.n_components();
  const Table& rows = folds.rows();
  const Vector sizes = class_weights(rows, folds.n_classes());
  Matrix counts = Matrix::Zero((2 * k) - 1, sizes.size());
  for (const Index row : folds.kept(fold)) {
    const Index c = rows.labels[row];
    counts.col(c).head(k) += (rows.weights[row] * sizes.mean() / sizes[c]) *
                             tree.responsibilities.row(folds.positions()[row]).transpose();
  }
  for (Index i = 0; i < k - 1; ++i)
    counts.row(k + i) = counts.row(tree.joins[i].left) + counts.row(tree.joins[i].right);
  Matrix shares =
      Matrix::Constant(counts.rows(), counts.cols(), 1 / static_cast<double>(sizes.size()));
  for (Index i = k - 2; i >= 0; --i) {
    for (const Index child : {tree.joins[i].left, tree.joins[i].right}) {
      shares.row(child) = (counts.row(child) + (kParentLabels * shares.row(k + i))) /
                          (counts.row(child).sum() + kParentLabels);
    }
  }
  return shares.topRows(k);
}

Predictor predictor_of(const Voter& voter) {
  return Predictor(
      voter.mixture,
      {.groups = voter.shares.size() > 0 ? Labels() : voter.mixture.classes, .strays = {}});
}

Matrix opinion(const Predictor& predictor, const Matrix& shares, const Matrix& rows) {
  Matrix probabilities = predictor.predict_proba(rows, one_thread());
  if (shares.size() > 0) return probabilities * shares;
  return probabilities;
}

}  // namespace

CommitteeFit fit_committee(const Sample& sample, const FineTree& tree, const Folds& folds,
                           Runtime& runtime) {
  const Index n_classes = folds.n_classes();
  constexpr Index kKernels = kRegularisations.size();
  constexpr Index kComponents = kKernels + 1;
  const auto voter = [&](Index kind, Index fold) -> Voter {
    if (kind == kKernels) return kernel_voter(sample, folds, fold);
    if (kind == kComponents)
      return {.mixture = tree.components, .shares = component_shares(tree, folds, fold)};
    return {.mixture =
                normal_classes(folds.kept_moments(fold), sample.variances, kRegularisations[kind]),
            .shares = {}};
  };
  std::vector<Matrix> votes;
  for (Index kind = 0; kind <= kComponents; ++kind) {
    const auto predict = [&](Index fold, const Table& rows) {
      const Voter blind = voter(kind, fold);
      return opinion(predictor_of(blind), blind.shares, rows.values);
    };
    votes.push_back(damped_log_odds(folds.cross_predict(n_classes, predict, runtime)));
  }
  const Referee::Pool pool = Referee(folds).pool(votes);
  CommitteeFit fit{.committee = {.voters = {}, .offsets = pool.offsets}, .loss = pool.loss};
  for (Index kind = 0; kind <= kComponents; ++kind) {
    if (pool.weights[kind] == 0) continue;
    fit.committee.voters.push_back(voter(kind, Folds::kNone));
    fit.committee.voters.back().weight = pool.weights[kind];
  }
  return fit;
}

Poll::Poll(const Committee& committee, Index n_columns, Index n_classes)
    : offsets_(committee.offsets), n_classes_(n_classes) {
  constexpr double kLargest = 1e6;
  require(offsets_.size() == 0
              ? committee.voters.size() == 1
              : offsets_.size() == n_classes && (offsets_.array().abs() < kLargest).all(),
          "the committee needs a finite offset for each class, or a sole voter");
  for (const Voter& voter : committee.voters) {
    const Mixture& mixture = voter.mixture;
    const Matrix& shares = voter.shares;
    members_.push_back({predictor_of(voter), shares, voter.weight});
    require(mixture.n_columns() == n_columns && !mixture.noise && std::abs(voter.weight) < kLargest,
            "a voter needs the informative columns, no noise and a finite weight");
    require(shares.size() > 0
                ? shares.rows() == mixture.n_components() && shares.cols() == n_classes &&
                      (shares.array() >= 0).all() &&
                      ((shares.rowwise().sum().array() - 1).abs() < 1e-6).all()
                : mixture.classes.size() > 0 && mixture.classes.maxCoeff() == n_classes - 1,
            "a voter's components do not make up ", n_classes, " classes");
  }
}

Matrix Poll::probabilities(const Matrix& rows) const {
  if (offsets_.size() == 0) return opinion(members_[0].predictor, members_[0].shares, rows);
  Matrix log_odds = offsets_.transpose().replicate(rows.rows(), 1);
  for (const Member& member : members_)
    log_odds += member.weight * damped_log_odds(opinion(member.predictor, member.shares, rows));
  return softmax(std::move(log_odds));
}

Matrix Poll::probabilities(const Matrix& rows, Runtime& runtime) const {
  Matrix all(rows.rows(), n_classes_);
  for_each_block(rows, first_indices(rows.cols()), runtime, [&](Index first, const Matrix& block) {
    all.middleRows(first, block.rows()) = probabilities(block);
  });
  return all;
}

Vector unlabelled_shares(const Table& table, const Matrix& probabilities) {
  const Vector weights = (table.labels.array() == kNoLabel).select(table.weights, 0);
  Vector masses = Vector::Ones(probabilities.cols());
  for (int step = 0; step < kShareSteps; ++step) {
    const Vector ratios = weights.cwiseQuotient(probabilities * masses);
    // One more row for each class keeps its share positive.
    masses = masses.cwiseProduct(probabilities.transpose() * ratios).array() + 1;
  }
  return masses / masses.sum();
}

}  // namespace mixscout::classifier
