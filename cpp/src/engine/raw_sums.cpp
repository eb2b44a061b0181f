#include <algorithm>

#include "base/gamma.hpp"
#include "base/low_rank.hpp"
#include "engine/packed_density.hpp"

namespace mixscout {
namespace {

template <class T>
Index place_of(const kernels::BlockPlan<T>& block, Index column) {
  return block.places != nullptr ? block.places[column] : column;
}

double reciprocal_of(double mass) { return mass > 1e-300 ? 1 / mass : 0; }

/// `weight` is the sum of the weights that the rows had in these moments.
template <class T>
void read_moments(const kernels::BlockPlan<T>& block, const T* centre, const double* first,
                  double weight, Moments& moments) {
  const double* second = first + block.d;
  const double reciprocal = reciprocal_of(weight);
  const bool is_full = block.order == MomentOrder::full;
  for (Index a = 0; a < block.d; ++a) {
    const Index row = place_of(block, a);
    const double shift = first[a] * reciprocal;
    moments.mean[row] = centre[a] + shift;
    if (block.order == MomentOrder::means) continue;
    for (Index b = 0; is_full && b < a; ++b) {
      const Index column = place_of(block, b);
      moments.scatter(row, column) = moments.scatter(column, row) = *second++ - (shift * first[b]);
    }
    moments.scatter(row, is_full ? row : 0) = std::max(0.0, *second++ - (shift * first[a]));
  }
}

/// The products were summed about the centre, as the squares were.
template <class T>
void read_sketch(const kernels::BlockPlan<T>& block, Index component, const double* record,
                 Moments& moments) {
  const kernels::LowRankTables& tables = block.low_rank;
  const Index width = kernels::padded_rank(tables.n_probes);
  const auto unpadded = [&](const double* table) -> Matrix {
    return Eigen::Map<const Matrix>(table, block.d, width).leftCols(tables.n_probes);
  };
  const Vector first = Eigen::Map<const Vector>(record + kernels::kFirstMoments, block.d);
  const Vector shift = reciprocal_of(moments.mass * moments.mean_weight) * first;
  moments.probes = unpadded(tables.probes + (component * tables.probe_stride));
  moments.products = unpadded(record + block.record_stride - (block.d * width)) -
                     shift.lazyProduct(inner_products(first, moments.probes));
}

/// The place of `count` more averages.
auto append_averages(Moments& moments, Index count) {
  moments.averages.conservativeResize(moments.averages.size() + count);
  return moments.averages.tail(count);
}

/// The mean must have been read. A filled gap lies at the centre m, and so adds nothing to its
/// shift.
template <class T>
void read_overdispersion(const kernels::BlockPlan<T>& block, Index component, const double* fields,
                         Moments& moments) {
  const double reciprocal = reciprocal_of(moments.mass);
  for (Index a = 0; a < block.d; ++a, fields += kernels::kCountFields) {
    const double observed = 1 - (reciprocal * fields[kernels::kMissingMass]);
    Vector own{{observed, reciprocal * fields[kernels::kSquares], 0, 0, 0}};
    if (block.shapes != nullptr && reciprocal > 0) {
      const double r = block.shapes[(component * block.d) + a];
      const double m = block.centres[(component * block.d) + a];
      const double shift = (moments.mean[place_of(block, a)] - m) / (m + r);
      const double first = (reciprocal * fields[kernels::kDigammas]) - digamma(r) -
                           (observed * std::log1p(m / r)) - shift;
      const double second = (reciprocal * fields[kernels::kTrigammas]) - trigamma(r) +
                            (((observed * m / r) + shift) / (m + r));
      own.tail(3) << std::log(r), r * first, -r * (first + (r * second));
    }
    append_averages(moments, own.size()) = own;
  }
}

/// The derivatives by v become derivatives by 1 / v, which stay finite as v grows.
void read_tails(double v, const double* fields, Moments& moments) {
  const double reciprocal = reciprocal_of(moments.mass);
  const double slope = reciprocal * fields[kernels::kTailSlope];
  const double curvature = reciprocal * fields[kernels::kTailCurvature];
  if (reciprocal > 0) moments.mean_weight = reciprocal * fields[kernels::kMeanWeight];
  moments.averages = Vector{{1 / v, -v * v * slope, -v * v * v * ((v * curvature) + (2 * slope))}};
}

/// The mean of such a column is its mean code.
template <class T>
void read_levels(const kernels::BlockPlan<T>& block, const double* counts, Moments& moments) {
  const int* first = block.levels.first;
  append_averages(moments, first[block.d]) =
      reciprocal_of(moments.mass) * Eigen::Map<const Vector>(counts, first[block.d]);
  for (Index a = 0; a < block.d; ++a) {
    double total = 0;
    double codes = 0;
    for (int level = first[a]; level < first[a + 1]; ++level) {
      total += counts[level];
      codes += counts[level] * (level - first[a]);
    }
    moments.mean[place_of(block, a)] = codes * reciprocal_of(total);
  }
}

}  // namespace

template <class T>
Statistics statistics_from(const Vector& sums, const kernels::Plan<T>& plan) {
  Statistics statistics;
  statistics.log_likelihood = sums[kernels::kLogLikelihood];
  statistics.uncertainty = sums[kernels::kUncertainty];
  statistics.background_mass = sums[kernels::kBackgroundMass];
  if (plan.order == MomentOrder::none) return statistics;
  statistics.components.resize(plan.k);
  for (Index j = 0; j < plan.k; ++j) {
    Moments& moments = statistics.components[j];
    moments.mean.resize(plan.d);
    if (plan.order != MomentOrder::means) {
      moments.scatter = Covariance::zero(form_of(plan.order), plan.d);
    }
    for (const kernels::BlockPlan<T>& block : std::span(plan.blocks, plan.n_blocks)) {
      const double* record = sums.data() + block.first_record + (j * block.record_stride);
      moments.mass = record[kernels::kMass];
      moments.labelled_mass = record[kernels::kLabelledMass];
      if (block.levels.first != nullptr) {
        read_levels(block, record + kernels::kFirstMoments, moments);
        continue;
      }
      if (block.tails.degrees_of_freedom != nullptr) {
        read_tails(block.tails.degrees_of_freedom[j],
                   record + kernels::record_size(block.order, block.d), moments);
      }
      read_moments(block, block.centres + (j * block.d), record + kernels::kFirstMoments,
                   moments.mass * moments.mean_weight, moments);
      if (block.low_rank.n_probes > 0) read_sketch(block, j, record, moments);
      if (block.is_overdispersed) {
        read_overdispersion(block, j, record + kernels::record_size(block.order, block.d), moments);
      }
    }
  }
  return statistics;
}

template Statistics statistics_from(const Vector&, const kernels::Plan<double>&);
template Statistics statistics_from(const Vector&, const kernels::Plan<float>&);

}  // namespace mixscout
