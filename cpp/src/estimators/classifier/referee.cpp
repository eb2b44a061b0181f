#include "estimators/classifier/referee.hpp"

#include <cmath>

#include "base/covariance.hpp"
#include "base/indexing.hpp"

namespace mixscout::classifier {
namespace {

/// Log odds of -g count as -2 kKnee (sqrt(1 + g / kKnee) - 1), and g is at most kMostLogOdds.
constexpr double kKnee = 2;
constexpr double kMostLogOdds = 40;
/// The share of the labels that is taken to be arbitrary.
constexpr double kLabelNoise = 0.01;
/// The penalty is kEvenness |w - mean w|^2 + (sum w - kTotalWeight)^2 + |offsets|^2. So with few
/// labels the voters count alike, and together less than one that could be trusted.
constexpr double kEvenness = 1;
constexpr double kTotalWeight = 0.6;

constexpr int kMostSteps = 50, kMostHalvings = 10;
constexpr double kTolerance = 1e-6;

/// The penalty on the weights is w' Q w - 2 kTotalWeight sum w + kTotalWeight^2. This is Q.
Matrix penalty_form(Index m) {
  Matrix form = Matrix::Constant(m, m, 1 - (kEvenness / static_cast<double>(m)));
  form.diagonal().array() += kEvenness;
  return form;
}

double penalty(const Referee::Pool& pool) {
  const Vector& w = pool.weights;
  return w.dot(penalty_form(w.size()) * w) + (kTotalWeight * (kTotalWeight - (2 * w.sum()))) +
         pool.offsets.squaredNorm();
}

Matrix pooled(const std::vector<Matrix>& votes, const Referee::Pool& pool) {
  Matrix log_odds = pool.offsets.transpose().replicate(votes[0].rows(), 1);
  for (Index m = 0; m < pool.weights.size(); ++m) log_odds += pool.weights[m] * votes[m];
  return log_odds;
}

}  // namespace

Matrix damped_log_odds(const Matrix& probabilities) {
  const Vector greatest = probabilities.rowwise().maxCoeff();
  Matrix odds = greatest.cwiseInverse().asDiagonal() * probabilities;
  odds = 2 * kKnee * (1 - (1 - (odds.array().max(std::exp(-kMostLogOdds)).log() / kKnee)).sqrt());
  return odds;
}

Matrix softmax(Matrix log_odds) {
  log_odds.colwise() -= log_odds.rowwise().maxCoeff().eval();
  log_odds = log_odds.array().exp();
  log_odds.array().colwise() /= log_odds.rowwise().sum().eval().array();
  return log_odds;
}

Referee::Referee(const Folds& folds)
    : labels_(folds.rows().labels),
      weights_(folds.predictable_weights()),
      log_shares_(class_weights(folds.rows(), folds.n_classes()).array().log()) {}

Matrix Referee::probabilities(const Matrix& log_odds) const {
  return softmax(log_odds.rowwise() + log_shares_.transpose());
}

double Referee::loss(const Matrix& log_odds) const {
  const Matrix p = probabilities(log_odds);
  const double noise = kLabelNoise / static_cast<double>(p.cols());
  double sum = 0;
  for (Index i = 0; i < p.rows(); ++i)
    sum -= weights_[i] * std::log(((1 - kLabelNoise) * p(i, labels_[i])) + noise);
  return sum;
}

Referee::Pool Referee::direction(const std::vector<Matrix>& votes, const Pool& pool) const {
  const Index m = pool.weights.size();
  const Matrix p = probabilities(pooled(votes, pool));
  const double noise = kLabelNoise / static_cast<double>(p.cols()) / (1 - kLabelNoise);

  // A row counts by the chance that its label is not arbitrary.
  Matrix counted(p.rows(), p.cols());
  Matrix residuals(p.rows(), p.cols());
  for (Index i = 0; i < p.rows(); ++i) {
    const double trust = weights_[i] * p(i, labels_[i]) / (p(i, labels_[i]) + noise);
    residuals.row(i) = counted.row(i) = trust * p.row(i);
    residuals(i, labels_[i]) -= trust;
  }
  Matrix hessian = 2 * penalty_form(m);
  Vector gradient = (hessian * pool.weights).array() - (2 * kTotalWeight);
  std::vector<Matrix> centred;
  std::vector<Index> free;
  for (Index a = 0; a < m; ++a) {
    gradient[a] += residuals.cwiseProduct(votes[a]).sum();
    if (pool.weights[a] > 0 || gradient[a] < 0) free.push_back(a);
    centred.emplace_back(votes[a].colwise() - votes[a].cwiseProduct(p).rowwise().sum().eval());
    for (Index b = 0; b <= a; ++b)
      hessian(b, a) = hessian(a, b) +=
          counted.cwiseProduct(centred[a]).cwiseProduct(centred[b]).sum();
  }
  Pool step{.weights = Vector::Zero(m), .offsets = {}};
  if (!free.empty())
    step.weights(free) =
        -Covariance(Covariance(hessian).restricted(free)).inverse() * take(gradient, free);
  const Vector slopes = residuals.colwise().sum().transpose() + (2 * pool.offsets);
  const Vector curvatures = (counted.array() * (1 - p.array())).colwise().sum().transpose();
  // The factor of 2 allows for the other offsets, which move at the same time.
  step.offsets = -slopes.array() / (2 + (2 * curvatures.array()));
  return step;
}

Referee::Pool Referee::pool(const std::vector<Matrix>& votes) const {
  const auto scored = [&](Vector weights, Vector offsets) {
    Pool pool{.weights = std::move(weights), .offsets = std::move(offsets)};
    pool.loss = loss(pooled(votes, pool)) + penalty(pool);
    return pool;
  };
  const Index m = std::ssize(votes);
  Pool best = scored(Vector::Constant(m, kTotalWeight / static_cast<double>(m)),
                     Vector::Zero(log_shares_.size()));
  for (int n_steps = 0; n_steps < kMostSteps; ++n_steps) {
    const Pool step = direction(votes, best);
    const double before = best.loss;
    for (int halvings = 0; halvings < kMostHalvings && best.loss == before; ++halvings) {
      const double length = std::ldexp(1.0, -halvings);
      Pool next = scored((best.weights + (length * step.weights)).cwiseMax(0),
                         best.offsets + (length * step.offsets));
      if (next.loss < before) best = std::move(next);
    }
    if (before - best.loss <= kTolerance * (1 + before)) break;
  }
  return best;
}

}  // namespace mixscout::classifier
