#include "estimators/kmeans/transfers.hpp"

#include <cmath>

namespace mixscout::kmeans {
namespace {

constexpr Index kMostSweeps = 50;
/// A transfer must multiply det W by less than this.
constexpr double kWorthwhile = 1 - 1e-9;

/// Moving a row from one cluster to another takes leave * uu' from W and adds join * vv', where u
/// and v are its gaps from their centres.
struct Transfer {
  Transfer(double weight, double from_mass, double to_mass)
      : leave(weight * from_mass / (from_mass - weight)),
        join(weight * to_mass / (to_mass + weight)) {}

  /// What multiplies det W, given the products under the inverse of W.
  [[nodiscard]] double factor(double uu, double vv, double uv) const {
    return ((1 - (leave * uu)) * (1 + (join * vv))) + (leave * join * uv * uv);
  }

  double leave, join;
};

/// One sweep over the rows, in coordinates where W starts as the identity.
class Sweep {
 public:
  Sweep(const Table& table, const Clusters& clusters, Vector masses)
      : table_(table),
        origin_(clusters.centres.colwise().mean()),
        unit_(clusters.inertia / static_cast<double>(origin_.size())),
        whitener_(clusters.factors[0] / std::sqrt(unit_)),
        centres_(Factor(whitener_).apply(clusters.centres.rowwise() - origin_.transpose())),
        masses_(std::move(masses)),
        inverse_(Matrix::Identity(origin_.size(), origin_.size())) {}

  /// The distances pick out the rows that would gain at the start. Returns whether any moved.
  bool run(const Matrix& distances, Labels& labels) {
    const Index k = centres_.rows();
    Matrix apart(k, k);
    for (Index a = 0; a < k; ++a) {
      apart.row(a) = (centres_.rowwise() - centres_.row(a)).rowwise().squaredNorm();
    }
    bool has_moved = false;
    for (Index row = 0; row < table_.rows(); ++row) {
      const Index from = labels[row];
      const double weight = table_.weights[row];
      if (masses_[from] < weight * (1 + 1e-6)) continue;
      const double uu = distances(row, from) * distances(row, from) / unit_;
      double best = kWorthwhile;
      Index to = from;
      for (Index j = 0; j < k; ++j) {
        const double vv = distances(row, j) * distances(row, j) / unit_;
        const double factor = Transfer(weight, masses_[from], masses_[j])
                                  .factor(uu, vv, (uu + vv - apart(from, j)) / 2);
        if (j != from && factor < best) {
          best = factor;
          to = j;
        }
      }
      if (to != from && try_move(row, from, to)) {
        labels[row] = to;
        has_moved = true;
      }
    }
    return has_moved;
  }

 private:
  bool try_move(Index row, Index from, Index to) {
    const double weight = table_.weights[row];
    const Vector z = whitener_ * (table_.values.row(row).transpose() - origin_);
    const Vector u = z - centres_.row(from).transpose();
    const Vector v = z - centres_.row(to).transpose();
    const Transfer transfer(weight, masses_[from], masses_[to]);
    const Vector pulled = inverse_ * u;
    const double factor = transfer.factor(u.dot(pulled), v.dot(inverse_ * v), v.dot(pulled));
    if (factor >= kWorthwhile || factor < 1e-9) return false;
    update_inverse(inverse_, v, transfer.join);
    update_inverse(inverse_, u, -transfer.leave);
    masses_[from] -= weight;
    masses_[to] += weight;
    centres_.row(from) -= weight / masses_[from] * u;
    centres_.row(to) += weight / masses_[to] * v;
    return true;
  }

  /// For a matrix that gains c * uu'.
  static void update_inverse(Matrix& inverse, const Vector& u, double c) {
    const Vector pulled = inverse * u;
    inverse.noalias() -= (c / (1 + (c * u.dot(pulled))) * pulled) * pulled.transpose();
  }

  const Table& table_;
  Vector origin_;
  double unit_;  ///< det(W)^(1/d).
  Matrix whitener_, centres_;
  Vector masses_;
  Matrix inverse_;
};

}  // namespace

void polish(const Table& table, const Objective& objective, Run& run, Runtime& runtime) {
  Labels labels = labels_of(table, objective, run.clusters, runtime);
  for (Index sweep = 0; sweep <= kMostSweeps && !runtime.stopped(); ++sweep) {
    if (sweep > 0 || !run.is_settled) {
      const Groups groups =
          groups_of(moments_of(table, labels, run.clusters.centres, MomentOrder::full, runtime));
      Clusters next = best_clusters(objective, groups);
      if (groups.masses.minCoeff() == 0 || (sweep > 0 && !(next.inertia < run.clusters.inertia)))
        break;
      if (next.inertia < run.clusters.inertia) {
        run.clusters = std::move(next);
        run.masses = groups.masses;
        run.is_settled = false;
      }
    }
    if (!Sweep(table, run.clusters, run.masses)
             .run(distances_of(table, objective, run.clusters, runtime), labels)) {
      break;
    }
  }
  if (run.clusters.inertia < run.inertia()) run.history.push_back(run.clusters.inertia);
}

}  // namespace mixscout::kmeans
