#include "engine/screened_pass.hpp"

#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/sorting.hpp"
#include "engine/kernel_call.hpp"
#include "engine/value_checks.hpp"

namespace mixscout {
namespace {

/// The rows are regrouped a stretch at a time: as many as stay in the last cache, within these
/// bounds, but enough to give each component a group worth its set-up.
constexpr Index kStretchCells = Index{1} << 21, kMostStretchRows = Index{1} << 18;
constexpr Index kLeastRowsPerComponent = 256;
/// A task of a thread, and the most rows that share a list of components.
constexpr Index kTaskRows = 4096, kGroupRows = 1024;
/// The anchor of strays.
constexpr Index kNoAnchor = -1;

/// Returns whether the plan accepted the values.
template <class T>
bool run_kernel(const kernels::Plan<T>& plan, const kernels::Rows& rows, Index begin, Index end,
                const kernels::Outputs& outputs, double* sums, Runtime& runtime) {
  return functions<T>().run(plan, rows, begin, end, outputs, sums,
                            runtime.workspace(functions<T>().workspace_bytes(plan)));
}

/// Rows one after the other, with room for the kernels to read whole vectors past the last.
template <class T>
class RowBuffer {
 public:
  explicit RowBuffer(Index n_columns) : d_(n_columns) {}

  void make_room(Index n_rows) {
    values_.resize(std::max(std::ssize(values_), (n_rows + kernels::kMaxLanes) * d_));
  }
  [[nodiscard]] T* row(Index index) { return values_.data() + (index * d_); }
  [[nodiscard]] kernels::Rows view(Index n_rows) const {
    kernels::Rows rows{};
    rows.values = values_.data();
    rows.is_float32 = std::is_same_v<T, float>;
    rows.rows = n_rows + kernels::kMaxLanes;
    rows.columns = rows.row_stride = d_;
    rows.column_stride = 1;
    return rows;
  }

 private:
  Index d_;
  std::vector<T> values_;
};

/// A plan with some of the components of another, for rows that have only the model's columns.
template <class T>
class PartialPlan {
 public:
  /// The components ascend. The result is valid until the next call.
  kernels::Plan<T>& of(const kernels::Plan<T>& whole, std::span<const Index> components) {
    plan_ = whole;
    block_ = *whole.blocks;
    plan_.blocks = &block_;
    plan_.k = block_.k = static_cast<int>(components.size());
    block_.slots = nullptr;
    const Index d = block_.d;
    auto copy = copies_.begin();
    const auto select = [&](const T*& array, Index size) {
      std::vector<T>& chosen = *copy++;
      if (components.back() - components.front() + 1 == plan_.k) {
        array += components.front() * size;
        return;
      }
      chosen.clear();
      for (const Index j : components)
        chosen.insert(chosen.end(), array + (j * size), array + ((j + 1) * size));
      chosen.resize(chosen.size() + kernels::kMaxLanes);
      array = chosen.data();
    };
    select(block_.offsets, 1);
    select(block_.centres, d);
    if (block_.form == DensityForm::shared) {
      select(block_.scales, 1);
      select(block_.whitened_centres, d);
    } else {
      select(block_.factors, block_.form == DensityForm::full ? d * d : d);
    }
    return plan_;
  }

 private:
  kernels::Plan<T> plan_{};
  kernels::BlockPlan<T> block_{};
  std::array<std::vector<T>, 4> copies_;
};

/// What all the tasks of a stretch read, and the outputs in which each has its own rows.
template <class T>
struct Stretch {
  const Screen& screen;
  const kernels::Plan<T>& plan;
  const kernels::Plan<T>& anchoring;
  const Samples& samples;
  Runtime& runtime;
  kernels::Outputs outputs;
  Index begin = 0;  ///< The first row, from which `anchors` and the typicality are indexed.
  std::vector<std::int64_t> anchors = {};
};

/// Runs groups of rows, and keeps the sums of the components that they reach.
template <class T>
class Task {
 public:
  explicit Task(const Stretch<T>& stretch)
      : stretch_(stretch),
        d_(stretch.plan.d),
        stride_(stretch.plan.blocks->record_stride),
        values_(d_),
        centred_(d_),
        directions_(d_),
        places_(stretch.plan.k, -1) {}

  /// Rows of one anchor are next to each other. Strays are added to `strays`.
  void run(std::span<const Index> rows, std::vector<Index>& strays) {
    const Index most = std::min(kGroupRows, block_rows(0, row_cost(stretch_.plan)));
    const auto anchor_of = [&](Index row) { return stretch_.anchors[row - stretch_.begin]; };
    while (!rows.empty()) {
      stretch_.runtime.poll();
      const Index anchor = anchor_of(rows[0]);
      const auto ahead = rows.first(std::min(most, std::ssize(rows)));
      rows_.assign(ahead.begin(), std::ranges::partition_point(
                                      ahead, [&](Index row) { return anchor_of(row) == anchor; }));
      rows = rows.subspan(rows_.size());
      stretch_.samples.is_float32 ? gather<float>() : gather<double>();
      if (anchor == kNoAnchor) {
        near_.resize(stretch_.plan.k);
        std::iota(near_.begin(), near_.end(), 0);
      } else {
        const double floor = leave_out_strays(anchor, strays);
        stretch_.screen.find_near(anchor, floor, near_);
        if (stretch_.screen.repays_measuring(std::ssize(near_))) measure_advances(anchor, floor);
      }
      evaluate();
    }
  }

  /// Moves the sums so far to those of the whole plan.
  void flush(Vector& sums) {
    sums.head(kernels::kTotals) += std::exchange(totals_, Vector::Zero(kernels::kTotals));
    for (Index j = 0; j < std::ssize(places_); ++j) {
      if (places_[j] < 0) continue;
      sums.segment(kernels::kTotals + (j * stride_), stride_) +=
          record(std::exchange(places_[j], -1));
    }
    records_.clear();
  }

 private:
  [[nodiscard]] Index size() const { return std::ssize(rows_); }
  Eigen::Map<Vector> record(Index place) { return {&records_[place], stride_}; }

  template <class From>
  void gather() {
    constexpr Index kAhead = 24;
    const Samples& samples = stretch_.samples;
    const std::vector<Index>& columns = stretch_.screen.anchoring().density.columns;
    const From* values = static_cast<const From*>(samples.values);
    values_.make_room(size());
    for (Index i = 0; i < size(); ++i) {
      const From* from = values + (rows_[i] * samples.row_stride);
      T* to = values_.row(i);
      if (samples.column_stride != 1 || !columns.empty()) {
        for (Index a = 0; a < d_; ++a)
          to[a] = static_cast<T>(from[(columns.empty() ? a : columns[a]) * samples.column_stride]);
        continue;
      }
      const From* later = values + (rows_[std::min(i + kAhead, size() - 1)] * samples.row_stride);
      for (Index a = 0; a < d_; a += 64 / sizeof(From)) __builtin_prefetch(later + a);
      __builtin_prefetch(later + d_ - 1);
      std::copy_n(from, d_, to);
    }
  }

  /// Sets `scores_` to each row's greatest log density under the plan.
  void find_best_scores(kernels::Plan<T>& plan, const RowBuffer<T>& rows, Index n_rows) {
    std::array<double, kernels::kTotals> unused{};
    plan.assignment = Assignment::nearest;
    plan.order = MomentOrder::none;
    plan.background = Background::none;
    plan.background_log_density = 0;
    scores_.resize(n_rows);
    run_kernel(plan, rows.view(n_rows), 0, n_rows, {.typicality = scores_.data()}, unused.data(),
               stretch_.runtime);
  }

  /// Returns the least log density that the anchor gives to a row that is left.
  double leave_out_strays(Index anchor, std::vector<Index>& strays) {
    find_best_scores(partial_.of(stretch_.plan, {&anchor, 1}), values_, size());
    std::array<double, 15> some{};
    for (Index i = 0; i < std::ssize(some); ++i) some[i] = scores_[i * size() / std::ssize(some)];
    const double typical = median(some);
    const double peak = stretch_.plan.blocks->offsets[anchor];
    const double limit =
        std::min(typical, peak - (std::pow(straying_ratio(d_), 2) * (peak - typical)));
    double floor = typical;
    for (Index i = size() - 1; i >= 0; --i) {
      if (scores_[i] >= limit) {
        floor = std::min(floor, scores_[i]);
        continue;
      }
      strays.push_back(std::exchange(rows_[i], rows_.back()));
      rows_.pop_back();
      if (i < size()) std::copy_n(values_.row(size()), d_, values_.row(i));
    }
    return floor;
  }

  /// Keeps the components that some row advances toward far enough. The greatest advances are the
  /// best scores of a linear form in which the rows and the components have changed places.
  void measure_advances(Index anchor, double floor) {
    using Row = Eigen::Map<Eigen::Matrix<T, 1, Eigen::Dynamic>>;
    using ConstRow = Eigen::Map<const Eigen::Matrix<T, 1, Eigen::Dynamic>>;
    const Index count = std::ssize(near_);
    kernels::BlockPlan<T> block = *stretch_.anchoring.blocks;
    centred_.make_room(size());
    for (Index i = 0; i < size(); ++i)
      Row(centred_.row(i), d_) =
          Row(values_.row(i), d_) - ConstRow(block.centres + (anchor * d_), d_);
    directions_.make_room(count);
    for (Index i = 0; i < count; ++i)
      std::copy_n(block.factors + (near_[i] * d_), d_, directions_.row(i));
    static constexpr std::array<T, kGroupRows> kZeros{};
    kernels::Plan<T> plan = stretch_.anchoring;
    plan.blocks = &block;
    plan.k = block.k = static_cast<int>(size());
    block.slots = nullptr;
    block.valid.max_magnitude = std::numeric_limits<T>::max();
    block.offsets = kZeros.data();
    block.origin = block.factors + (anchor * d_);
    block.factors = centred_.row(0);
    find_best_scores(plan, directions_, count);
    auto advance = scores_.begin();
    auto kept = near_.begin();
    for (const Index j : near_) {
      if (stretch_.screen.may_be_near(j, anchor, floor, *advance++)) *kept++ = j;
    }
    near_.erase(kept, near_.end());
  }

  /// The pass itself, on the group's rows and the components near them.
  void evaluate() {
    const Samples& samples = stretch_.samples;
    kernels::Plan<T>& plan = partial_.of(stretch_.plan, near_);
    kernels::Rows rows = values_.view(size());
    if (!samples.weights.empty()) {
      weights_.resize(size());
      for (Index i = 0; i < size(); ++i) weights_[i] = samples.weights[rows_[i]];
      rows.weights = weights_.data();
    }
    if (plan.assignment == Assignment::drawn) {
      // The padding of the last strip reads numbers too.
      numbers_.resize(kGroupRows);
      for (Index i = 0; i < size(); ++i) numbers_[i] = samples.first_row + rows_[i];
      plan.row_numbers = numbers_.data();
    }
    const kernels::Outputs& all = stretch_.outputs;
    kernels::Outputs own;
    if (all.labels != nullptr) own.labels = labels_.data();
    if (all.outliers != nullptr) own.outliers = outliers_.data();
    if (all.log_densities != nullptr) own.log_densities = log_densities_.data();
    if (all.typicality != nullptr) own.typicality = typicality_.data();
    const Index n_records = plan.order == MomentOrder::none ? 0 : plan.k;
    sums_.resize(std::max(std::ssize(sums_), kernels::kTotals + (n_records * stride_)));
    run_kernel(plan, rows, 0, size(), own, sums_.data(), stretch_.runtime);

    for (Index i = 0; all.labels != nullptr && i < size(); ++i)
      labels_[i] = labels_[i] == kNoLabel ? kNoLabel : near_[labels_[i]];
    scatter(own.labels, all.labels);
    scatter(own.outliers, all.outliers);
    scatter(own.log_densities, all.log_densities);
    scatter(own.typicality, all.typicality, stretch_.begin);
    totals_ += Eigen::Map<const Vector>(sums_.data(), kernels::kTotals);
    std::fill_n(sums_.begin(), kernels::kTotals, 0);
    for (Index i = 0; i < n_records; ++i) {
      Eigen::Map<Vector> own_record(&sums_[kernels::kTotals + (i * stride_)], stride_);
      if (own_record[kernels::kMass] == 0) continue;
      Index& place = places_[near_[i]];
      if (place < 0) {
        place = std::ssize(records_);
        records_.resize(place + stride_);
      }
      record(place) += own_record;
      own_record.setZero();
    }
  }

  template <class Value>
  void scatter(const Value* own, Value* all, Index first_row = 0) const {
    for (Index i = 0; all != nullptr && i < size(); ++i) all[rows_[i] - first_row] = own[i];
  }

  const Stretch<T>& stretch_;
  Index d_, stride_;

  // Of the group at hand.
  std::vector<Index> rows_, near_, numbers_;
  RowBuffer<T> values_, centred_, directions_;
  PartialPlan<T> partial_;
  std::vector<double> weights_, scores_;
  std::vector<double> sums_;  ///< Zero between groups, since few of its records are ever reached.
  std::array<std::int64_t, kGroupRows> labels_{};
  std::array<bool, kGroupRows> outliers_{};
  std::array<double, kGroupRows> log_densities_{}, typicality_{};

  Vector totals_ = Vector::Zero(kernels::kTotals);
  std::vector<Index> places_;  ///< Of each component's record, or -1.
  std::vector<double> records_;
};

/// Finds the anchors of the stretch's rows, and returns the rows in the order of their anchors.
template <class T>
std::vector<Index> by_anchor(Stretch<T>& stretch, Index n_rows) {
  stretch.anchors.resize(n_rows);
  kernels::Rows rows = rows_of(stretch.samples);
  rows.weights = nullptr;
  rows.values = static_cast<const std::byte*>(rows.values) +
                (stretch.begin * rows.row_stride * (rows.is_float32 ? 4 : 8));
  rows.rows -= stretch.begin;
  const Index block = block_rows(n_rows, row_cost(stretch.anchoring));
  stretch.runtime.parallel_for((n_rows + block - 1) / block, [&](Index i) {
    std::array<double, kernels::kTotals> unused{};
    const Index end = std::min((i + 1) * block, n_rows);
    if (!run_kernel(stretch.anchoring, rows, i * block, end, {.labels = stretch.anchors.data()},
                    unused.data(), stretch.runtime))
      throw Rejected(stretch.begin + (i * block), stretch.begin + end);
  });
  std::vector<Index> next(stretch.plan.k + 1);
  for (const Index anchor : stretch.anchors) ++next[anchor + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<Index> order(n_rows);
  for (Index i = 0; i < n_rows; ++i) order[next[stretch.anchors[i]]++] = stretch.begin + i;
  return order;
}

/// Returns the strays. A wave of tasks keeps its sums apart until they can be added in order.
template <class T>
std::vector<Index> run_tasks(std::vector<Task<T>>& tasks, std::span<const Index> rows, Vector& sums,
                             Runtime& runtime) {
  std::vector<Index> strays;
  while (!rows.empty()) {
    const Index count = std::min(std::ssize(tasks), (std::ssize(rows) + kTaskRows - 1) / kTaskRows);
    const auto wave = rows.first(std::min(count * kTaskRows, std::ssize(rows)));
    rows = rows.subspan(wave.size());
    std::vector<std::vector<Index>> left_out(count);
    runtime.parallel_for(count, [&](Index i) {
      const auto rest = wave.subspan(i * kTaskRows);
      tasks[i].run(rest.first(std::min(kTaskRows, std::ssize(rest))), left_out[i]);
    });
    for (Index i = 0; i < count; ++i) {
      tasks[i].flush(sums);
      strays.insert(strays.end(), left_out[i].begin(), left_out[i].end());
    }
  }
  return strays;
}

}  // namespace

template <class T>
std::optional<Screen> screen_for(const PassSpec& spec, const kernels::Plan<T>& plan,
                                 const Samples& samples, const kernels::Outputs& outputs,
                                 Runtime& runtime) {
  const bool needs_every_component =
      outputs.probabilities != nullptr || outputs.distances != nullptr ||
      outputs.imputed != nullptr || outputs.groups != nullptr || outputs.strays != nullptr ||
      plan.removed != nullptr || (plan.classes != nullptr && !samples.labels.empty());
  if (needs_every_component || plan.blocks->missing.means != nullptr) return {};
  // The plain pass, too, gives no share to a component below this margin.
  const double margin = plan.assignment == Assignment::nearest ? 0 : -std::log(plan.negligible);
  return Screen::if_worthwhile(spec, margin, std::numeric_limits<T>::epsilon(), samples, runtime);
}

template <class T>
void run_screened(const Screen& screen, const kernels::Plan<T>& plan, const Samples& samples,
                  const kernels::Outputs& outputs, LowestRows* least_likely, Vector& sums,
                  Runtime& runtime) {
  const PackedDensity<T> anchoring(screen.anchoring(), samples.columns, false);
  Stretch<T> stretch{screen, plan, anchoring.plan(), samples, runtime, outputs};
  const Index wave = runtime.n_threads() == 1 ? 1 : 4 * runtime.n_threads();
  std::vector<Task<T>> tasks(std::min(wave, 1 + (samples.rows / kTaskRows)), Task<T>(stretch));
  const Index most =
      std::max(std::min(kStretchCells / plan.d, kMostStretchRows), kLeastRowsPerComponent * plan.k);
  const Index n_stretches = (samples.rows + most - 1) / most;
  std::vector<double> typicality;
  for (Index i = 0; i < n_stretches; ++i) {
    stretch.begin = i * samples.rows / n_stretches;
    const Index n_rows = ((i + 1) * samples.rows / n_stretches) - stretch.begin;
    if (least_likely != nullptr) {
      typicality.resize(n_rows);
      stretch.outputs.typicality = typicality.data();
    }
    const std::vector<Index> strays = run_tasks(tasks, by_anchor(stretch, n_rows), sums, runtime);
    for (const Index row : strays) stretch.anchors[row - stretch.begin] = kNoAnchor;
    run_tasks(tasks, strays, sums, runtime);
    if (least_likely != nullptr) least_likely->offer(samples, stretch.begin, typicality);
  }
}

template std::optional<Screen> screen_for(const PassSpec&, const kernels::Plan<double>&,
                                          const Samples&, const kernels::Outputs&, Runtime&);
template std::optional<Screen> screen_for(const PassSpec&, const kernels::Plan<float>&,
                                          const Samples&, const kernels::Outputs&, Runtime&);
template void run_screened(const Screen&, const kernels::Plan<double>&, const Samples&,
                           const kernels::Outputs&, LowestRows*, Vector&, Runtime&);
template void run_screened(const Screen&, const kernels::Plan<float>&, const Samples&,
                           const kernels::Outputs&, LowestRows*, Vector&, Runtime&);

}  // namespace mixscout
