// The boundary between the ordinary code and the kernels, which are compiled once per instruction
// set. Only plain data crosses it: an inline function shared by both sides could be linked in its
// AVX-512 form and crash an older CPU.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/pass_kinds.hpp"

namespace mixscout::kernels {

using Size = std::ptrdiff_t;

/// The most lanes in any vector. Parameter arrays are padded by this much, for whole-vector reads.
inline constexpr int kMaxLanes = 16;
inline constexpr int kTabulatedFactorials = 1024;
inline constexpr int kMostBlocks = 5;

/// Samples, as plain data. Absent arrays are null.
struct Rows {
  const void* values;
  bool is_float32;
  Size rows, columns, row_stride, column_stride, first_row;
  const double* weights;
  const std::int64_t* labels;
  const std::int64_t* start_labels;
  const double* start_responsibilities;
};

/// The values that a pass accepts.
struct ValidValues {
  double max_magnitude;
  bool non_negative;
  bool whole;
};

/// What missing cells need, with the components along the last axis so that they fill the lanes.
template <class T>
struct MissingTables {
  int stride;           ///< k, rounded up to kMaxLanes.
  const T* means;       ///< d x stride. Null if the plan does not handle missing cells.
  const T* variances;   ///< d x stride: of a cell, given all the others.
  const T* offsets;     ///< d x stride: minus the log density of a cell at its conditional mean.
  const T* precisions;  ///< d x d x stride; null for independent columns.
  void (*poll)();       ///< May throw.
};

/// The terms of a row's log density under a t law, and of its first two derivatives by the degrees
/// of freedom, that do not depend on the row's distance. See heavy_tails.hpp.
struct TailConstants {
  double log_density, slope, curvature;
};

template <class T>
struct TailTables {
  const T* degrees_of_freedom;  ///< k. Null for normal tails.
  int stride;
  const TailConstants* constants;  ///< k x stride: by the number of cells that a row lacks.
};

/// Columns that hold the codes of levels.
template <class T>
struct LevelTables {
  int stride;        ///< k, rounded up to kMaxLanes.
  const int* first;  ///< d + 1: where each column's levels start among all. Null for numbers.
  const T* log_probabilities;  ///< (levels + 1) x stride. The last row, of zeros, is for gaps.
  bool allows_missing;
};

/// The distance between the rows of a table with so many factors or probes: whole vectors.
static constexpr Size padded_rank(Size count) { return (count + 7) / 8 * 8; }

/// What a low-rank term adds to a diagonal form: see low_rank.hpp. A stride is the distance between
/// the tables of two components, and 0 if they share one.
struct LowRankTables {
  int rank, n_probes;
  const double* projections;  ///< W: rank x d.
  const double* shifts;       ///< k x rank, if W is shared: W (centre - the first centre).
  const double* by_column;    ///< d x padded_rank, for missing cells: each row of G.
  const double* probes;       ///< d x padded_rank. Their products end each record, in that layout.
  Size projection_stride, by_column_stride, probe_stride;
  void (*poll)();  ///< May throw.
};

/// A block of columns, in the arithmetic type T.
template <class T>
struct BlockPlan {
  DensityForm form;
  MomentOrder order;
  ValidValues valid;
  int k, d;
  const int* slots;   ///< For each column of the data, its place among the block's d, or -1.
  const int* places;  ///< For each of those, its place among the pass's columns. Null: the same.
  const T* offsets;
  const T* centres;
  const T* factors;
  const T* scales;
  const T* origin;
  const T* whitened_centres;  ///< For the shared form.
  const T* log_factorials;    ///< Null unless the values are counts.
  bool is_overdispersed;
  const T* shapes;  ///< k x d, if so; null for the given form.
  MissingTables<T> missing;
  TailTables<T> tails;
  LevelTables<T> levels;
  LowRankTables low_rank;
  Size first_record;  ///< Where its k records start among the sums.
  Size record_stride;
};

/// A PassSpec, in the arithmetic type T. A component's log density is the sum over the blocks.
template <class T>
struct Plan {
  Assignment assignment;
  MomentOrder order;
  Background background;
  int k, d;
  int n_blocks;
  const BlockPlan<T>* blocks;
  const std::int64_t* classes;
  T background_log_density;
  const T* log_widths;
  const std::uint8_t* removed;  ///< k + 1 flags, or null.
  std::uint64_t draw_key;
  const Size*
      row_numbers;  ///< For draws: the place of each row in the whole table. Null: in order.
  T negligible;
  double weight_scale;
};

/// Per-row results, indexed by the row within Rows. Null ones are not computed.
struct Outputs {
  std::int64_t* labels = nullptr;
  double* probabilities = nullptr;
  double* log_densities = nullptr;
  double* distances = nullptr;  ///< k per row: the square root of the cost, or the city-block cost.
  double* imputed = nullptr;    ///< d per row.
  bool* outliers = nullptr;
  /// The greatest weighted density, comparable between rows that lack different columns.
  /// Indexed from the first row of the block.
  double* typicality = nullptr;
  const std::int64_t* groups = nullptr;
  const bool* strays = nullptr;
  int n_groups = 0;
};

/// The raw sums of a pass are these totals, and then a record for each block and component.
enum Total : std::uint8_t { kLogLikelihood, kUncertainty, kBackgroundMass, kTotals };
/// A record is these, then d first moments, then the diagonal or the packed lower triangle of the
/// second moments, all about the component's centre.
enum Field : std::uint8_t { kMass, kLabelledMass, kFirstMoments };
/// With heavy tails these follow. For levels, the mass of each level stands in place of moments.
enum TailField : std::uint8_t { kMeanWeight, kTailSlope, kTailCurvature, kTailFields };
/// For overdispersed counts these follow, for each column.
enum CountField : std::uint8_t { kMissingMass, kSquares, kDigammas, kTrigammas, kCountFields };

static constexpr Size record_size(MomentOrder order, Size d) {
  switch (order) {
    case MomentOrder::none:
      return kFirstMoments;
    case MomentOrder::means:
      return kFirstMoments + d;
    case MomentOrder::diagonal:
      return kFirstMoments + (2 * d);
    case MomentOrder::full:
      break;
  }
  return kFirstMoments + d + (d * (d + 1) / 2);
}

template <class T>
struct PassFunctions {
  Size (*workspace_bytes)(const Plan<T>&);
  /// Adds rows [begin, end) to `sums`. Returns false, leaving the results incomplete, at a value
  /// that the plan does not accept.
  bool (*run)(const Plan<T>&, const Rows&, Size begin, Size end, const Outputs&, double* sums,
              std::byte* workspace);
};

/// Each array has one entry per column, and is updated in place.
struct Ranges {
  double* minimum;
  double* maximum;
  bool* has_missing;
};

/// The most values in one scan of a bracket.
inline constexpr int kBracketRun = 128;

/// The values from `low` to `high`, with running sums over all the values that were scanned.
struct Bracket {
  double low, high, pivot;
  double weight_below;
  double deviations;  ///< From the pivot.
};

struct Table {
  const char* name;
  PassFunctions<double> float64;
  PassFunctions<float> float32;
  Size (*ranges_workspace_bytes)(Size columns);
  /// Widens the ranges by the rows of positive weight. Returns false at a value outside the domain.
  bool (*widen_ranges)(const Rows&, Size begin, Size end, const ValidValues&, const Ranges&,
                       std::byte* workspace);
  /// Writes the uniform draws of `count` consecutive rows.
  void (*uniforms)(std::uint64_t key, Size first_row, Size count, double* out);
  /// Writes the positions of the values inside the bracket, and returns their number. Both arrays
  /// have kBracketRun finite entries, with weights of 0 after `count`.
  int (*scan_bracket)(const double* values, const double* weights, int count, Bracket&,
                      int* inside);
  /// out = matrix' x, for a row-major matrix of depth x width.
  void (*combine_rows)(const double* matrix, Size depth, Size width, const double* x, double* out);
  /// out[j] = (x - column j of xs)' (y - column j of ys), for two such matrices.
  void (*gap_products)(const double* x, const double* xs, const double* y, const double* ys,
                       Size depth, Size width, double* out);
};

/// The table for this CPU, or the one that MIXSCOUT_ISA names.
const Table& active();

}  // namespace mixscout::kernels
