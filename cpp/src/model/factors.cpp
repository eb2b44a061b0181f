#include "model/factors.hpp"

#include <numbers>

#include "base/eigensystem.hpp"
#include "base/low_rank.hpp"
#include "base/random.hpp"
#include "model/mixture_density.hpp"

namespace mixscout {
namespace {

/// Loadings and noise are improved in turn, until no noise variance moves by this share.
constexpr double kInnerTolerance = 1e-4;
/// A sketch holds little more than one turn uses, unless the noise is still unknown.
constexpr int kMostFullTurns = 12, kTurnsOfFirstSketch = 3;
/// A spare factor, or one that explains nothing, keeps this strength so that its direction is kept.
constexpr double kLeastStrength = 1e-20;

/// The regularised covariance of some rows, in full or as a sketch.
struct Spread {
  Vector variances;
  Matrix full, probes, products;
};

/// Few rows borrow from their own diagonal, since as many factors would explain them exactly.
Spread spread_of(const Moments& moments, Index rank, const Prior& prior) {
  const double borrowed = prior.automatic ? borrowed_rows(moments.mass, rank) : 0;
  const double scale = 1 / (moments.mass + borrowed);
  const Vector variances = Covariance(moments.scatter).variances() / moments.mass;
  const Vector added = (borrowed * scale * variances) + prior.floor;
  Spread spread{(variances + prior.floor).cwiseMax(1e-280), {}, moments.probes, {}};
  if (moments.probes.size() > 0) {
    spread.products = (scale * moments.products) + (added.asDiagonal() * moments.probes);
  } else if (!Covariance(moments.scatter).is_diagonal()) {
    spread.full = scale * moments.scatter;
    add_to_diagonal(spread.full, added);
  }
  return spread;
}

/// The rows of all components, each less its mean.
Moments pooled(std::span<const Moments> moments) {
  Moments sum;
  for (Moments own : moments) {
    own.mean = Vector::Zero(own.scatter.rows());
    sum += own;
  }
  return sum;
}

/// The best loadings for this noise: with the eigenvalues e and vectors V of the covariance in
/// units of the noise, they are V sqrt(e - 1) in those units (Lawley, 1940).
Matrix best_loadings(const Matrix& probes, const Matrix& products, const Vector& noise,
                     Index rank) {
  const Matrix root = product(products, nystrom_basis(probes, products));
  const Matrix whitened = noise.cwiseSqrt().cwiseInverse().asDiagonal() * root;
  const Eigensystem system = eigensystem(inner_products(whitened, whitened));
  const Index count = root.cols();
  Matrix turn = Matrix::Zero(count, std::clamp(count, rank, with_spare(rank)));
  for (Index i = 0; i < std::min(turn.cols(), count); ++i) {
    const double value = system.values[count - 1 - i];
    if (!(value > 1e-13 * system.values[count - 1])) break;
    const double strength = i < rank ? 1 - (1 / value) : 0;
    turn.col(i) = std::sqrt(std::max(strength, kLeastStrength)) * system.vectors.col(count - 1 - i);
  }
  Matrix loadings = product(root, turn);
  // The sign is free: the greatest entry in units of the noise is made positive.
  for (auto column : loadings.colwise()) {
    Index greatest = 0;
    column.cwiseAbs2().cwiseQuotient(noise).maxCoeff(&greatest);
    if (column[greatest] < 0) column = -column;
  }
  return loadings;
}

/// The leading principal axes of the correlations.
Matrix first_probes(const Spread& spread, Index rank) {
  const Vector units = spread.variances.cwiseSqrt().cwiseInverse();
  const Eigensystem system = eigensystem(units.asDiagonal() * spread.full * units.asDiagonal());
  return units.asDiagonal() * system.vectors.rightCols(std::min(rank, units.size()));
}

/// `last` is the covariance so far, which may be diagonal.
Matrix next_loadings(const Spread& spread, const Matrix& last, Index rank) {
  const Vector noise = last.col(0);
  if (spread.probes.size() > 0) return best_loadings(spread.probes, spread.products, noise, rank);
  if (spread.full.size() == 0)
    return Matrix::Zero(noise.size(), noise.size() > kMaxNarrowColumns ? with_spare(rank) : rank);
  const Matrix probes =
      Covariance(last).is_diagonal() ? first_probes(spread, rank) : probes_of(last);
  return best_loadings(probes, product(spread.full, probes), noise, rank);
}

}  // namespace

Matrix probes_of(const Matrix& covariance) {
  const LowRank form(covariance);
  const Vector units = form.noise().cwiseSqrt().cwiseInverse();
  Matrix probes = units.asDiagonal() * form.loadings();
  for (Index i = 0; i < probes.cols(); ++i) {
    if (!(probes.col(i).norm() > 0)) {
      Random random(derive(0, i));
      for (double& entry : probes.col(i)) entry = random.uniform() - 0.5;
    }
    probes.col(i).normalize();
  }
  return units.asDiagonal() * probes;
}

std::vector<Matrix> probes_of(const Mixture& mixture) {
  std::vector<Matrix> probes;
  for (const Matrix& covariance : mixture.covariances) {
    probes.push_back(probes_of(covariance));
    if (mixture.model.is_shared()) break;
  }
  return probes;
}

Density low_rank_density(const Mixture& mixture, const Vector& rounding, Vector* added_distances) {
  const Index k = mixture.n_components();
  const Index d = mixture.n_columns();
  Density density;
  density.form = DensityForm::diagonal;
  density.is_sketched = true;
  density.probes = probes_of(mixture);
  density.offsets.resize(k);
  density.factors.resize(k, d);
  double log_determinant = 0;
  double blur = 0;
  for (Index j = 0; j < k; ++j) {
    const LowRank form(mixture.covariances[mixture.model.is_shared() ? 0 : j]);
    if (j == 0 || !mixture.model.is_shared()) {
      const LowRank::Inverse inverse = form.inverse();
      log_determinant = inverse.log_determinant;
      if (rounding.size() > 0) {
        blur = rounding.dot(form.noise().cwiseInverse() -
                            inverse.projection.colwise().squaredNorm().transpose());
      }
      density.projections.emplace_back(inverse.projection.topRows(mixture.model.n_factors));
    }
    density.factors.row(j) = form.noise().cwiseSqrt().cwiseInverse();
    if (added_distances != nullptr) (*added_distances)[j] = blur;
    density.offsets[j] = -0.5 * (log_determinant + (added_distances != nullptr ? 0 : blur) +
                                 (static_cast<double>(d) * std::log(2 * std::numbers::pi)));
  }
  return density;
}

std::vector<Matrix> estimate_factors(CovarianceModel model, std::span<const Moments> moments,
                                     const Prior& prior, std::span<const Matrix> previous) {
  if (model.is_shared() && moments.size() > 1) {
    const Moments all = pooled(moments);
    const std::span<const Matrix> last = previous.first(previous.empty() ? 0 : 1);
    return {moments.size(), estimate_factors(model, {&all, 1}, prior, last)[0]};
  }
  const Index k = std::ssize(moments);
  const Index rank = model.n_factors;
  const bool is_warm =
      std::ssize(previous) == k && std::ranges::all_of(previous, [](const Matrix& covariance) {
        return Covariance(covariance).form() == Covariance::Form::low_rank;
      });
  const bool is_full = !Covariance(moments[0].scatter).is_diagonal();
  const int n_turns = is_full ? kMostFullTurns : (is_warm ? 1 : kTurnsOfFirstSketch);
  const Prior of_noise{.floor = Vector::Zero(prior.floor.size()),
                       .automatic = prior.automatic,
                       .shrinkage = prior.shrinkage};
  std::vector<Matrix> covariances(k);
  std::vector<Moments> residuals(k);
  for (int turn = 0; turn < n_turns; ++turn) {
    for (Index j = 0; j < k; ++j) {
      const Spread spread = spread_of(moments[j], rank, prior);
      if (turn == 0) covariances[j] = is_warm ? previous[j] : Matrix(spread.variances);
      const Matrix loadings = next_loadings(spread, covariances[j], rank);
      covariances[j] = LowRank::stored(covariances[j].col(0), loadings);
      const Vector left = spread.variances - loadings.rowwise().squaredNorm();
      residuals[j].mass = moments[j].mass;
      residuals[j].scatter =
          moments[j].mass * left.cwiseMax(prior.floor).cwiseMax(kOwnShare * spread.variances);
    }
    const std::vector<Matrix> noises =
        estimate_covariances(model.of_noise(), residuals, of_noise, {});
    double change = 0;
    for (Index j = 0; j < k; ++j) {
      const Vector ratios = noises[j].cwiseQuotient(covariances[j].col(0));
      change = std::max(change, (ratios.array() - 1).abs().maxCoeff());
      // A noise that is shared may be far below what this component has.
      const Vector explained = LowRank(covariances[j]).loadings().rowwise().squaredNorm();
      covariances[j].col(0) = noises[j].cwiseMax(100 * kLeastNoiseShare * explained);
    }
    if (change < kInnerTolerance) break;
  }
  return covariances;
}

Mixture without_spare_factors(Mixture mixture) {
  if (!mixture.model.has_factors()) return mixture;
  for (Matrix& covariance : mixture.covariances)
    covariance =
        LowRank::stored(covariance.col(0), covariance.middleCols(1, mixture.model.n_factors));
  return mixture;
}

// The factors that are left out go back to the noise, and the others are taken to stay orthogonal.
Vector log_determinants_by_rank(const Matrix& covariance) {
  const LowRank form(covariance);
  const Matrix squares = form.loadings().transpose().cwiseAbs2();
  Vector noise = form.noise();
  Vector logs(form.rank() + 1);
  for (Index rank = form.rank(); rank >= 0; --rank) {
    const Vector precisions = noise.cwiseInverse();
    logs[rank] =
        sum_of_logs(noise) + squares.topRows(rank).lazyProduct(precisions).array().log1p().sum();
    if (rank > 0) noise += squares.row(rank - 1).transpose();
  }
  return logs;
}

}  // namespace mixscout
