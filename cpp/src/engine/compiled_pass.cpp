#include "engine/compiled_pass.hpp"

#include <algorithm>

#include "base/require.hpp"
#include "engine/lowest_rows.hpp"
#include "engine/value_checks.hpp"

namespace mixscout {
namespace {

/// Below this float32 input is widened, so that small data gives the same bits in either type.
constexpr Index kLeastFloat32Rows = 16384;

/// The rows [begin, end) hold a value that the plan did not accept.
struct Rejected : std::exception {
  Rejected(Index first, Index last) : begin(first), end(last) {}
  Index begin, end;
};

template <class T>
const kernels::PassFunctions<T>& functions() {
  if constexpr (std::is_same_v<T, double>) {
    return kernels::active().float64;
  } else {
    return kernels::active().float32;
  }
}

/// Roughly the multiply-adds for one row.
template <class T>
Index row_cost(const kernels::Plan<T>& plan) {
  Index cost = 30 * Index{plan.k};
  for (const kernels::BlockPlan<T>& block : std::span(plan.blocks, plan.n_blocks)) {
    const Index d = block.d;
    const Index triangle = d * (d + 1) / 2;
    const bool is_quadratic = block.form == DensityForm::shared || block.order == MomentOrder::full;
    cost += (plan.k * (block.form == DensityForm::full ? triangle : 2 * d)) + (10 * d) +
            (is_quadratic ? triangle : 0);
    const kernels::LowRankTables& low_rank = block.low_rank;
    cost += d * ((low_rank.rank * (low_rank.shifts != nullptr ? 1 : Index{plan.k})) +
                 (2 * Index{low_rank.n_probes}));
  }
  return cost;
}

/// Enough rows to bury the cost of a block, and few enough to share out and to interrupt.
Index block_rows(Index n_rows, Index cost) {
  constexpr Index kUnit = 256;
  const Index wanted = std::clamp<Index>(n_rows / 16, 1024, 8192);
  return std::max(kUnit, std::min(wanted, Index{500'000'000} / cost) / kUnit * kUnit);
}

template <class T>
Statistics run_blocks(const PackedDensity<T>& packed, Assignment assignment, const Samples& samples,
                      Index n_least_likely, const kernels::Outputs& outputs, Runtime& runtime) {
  kernels::Plan<T> plan = packed.plan();
  plan.assignment = assignment;
  const kernels::Rows rows = rows_of(samples);
  const Index cost = row_cost(plan);
  const Index block = block_rows(samples.rows, cost);
  const Index n_blocks = (samples.rows + block - 1) / block;
  const Index n_sums = packed.n_sums();
  const Index kernel_bytes = functions<T>().workspace_bytes(plan);
  const Index typicality_bytes = n_least_likely > 0 ? block * Index{sizeof(double)} : 0;
  const bool wants_threads = n_blocks > 1 && samples.rows * cost > 1'500'000;
  // A wave of blocks keeps its sums apart until they can be added in order.
  const Index n_threads = wants_threads ? runtime.n_threads() : 1;
  const Index wave = n_threads == 1 ? 1 : std::clamp((1 << 19) / n_sums, n_threads, 64 * n_threads);

  // Padded, so that two threads never write to one cache line.
  Matrix block_sums(std::min(wave, n_blocks), n_sums + 16);
  Vector sums = Vector::Zero(n_sums);
  LowestRows least_likely(n_least_likely);
  for (Index first = 0; first < n_blocks; first += wave) {
    const Index count = std::min(wave, n_blocks - first);
    runtime.parallel_for(count, [&](Index i) {
      const Index begin = (first + i) * block;
      const Index end = std::min(begin + block, samples.rows);
      std::byte* workspace = runtime.workspace(typicality_bytes + kernel_bytes);
      kernels::Outputs own = outputs;
      if (n_least_likely > 0) own.typicality = reinterpret_cast<double*>(workspace);
      block_sums.row(i).head(n_sums).setZero();
      if (!functions<T>().run(plan, rows, begin, end, own, &block_sums(i, 0),
                              workspace + typicality_bytes)) {
        throw Rejected(begin, end);
      }
      if (n_least_likely > 0)
        least_likely.offer(samples, begin, {own.typicality, own.typicality + (end - begin)});
    });
    for (Index i = 0; i < count; ++i) sums += block_sums.row(i).head(n_sums).transpose();
  }
  Statistics statistics = statistics_from(sums, plan);
  if (n_least_likely > 0) statistics.least_likely = least_likely.select(samples);
  return statistics;
}

}  // namespace

CompiledPass::CompiledPass(const PassSpec& request, Index n_data_columns)
    : request_(request), n_data_columns_(n_data_columns) {
  check_spec(request, n_data_columns);
}

template <class T>
const PackedDensity<T>& CompiledPass::packed(bool handles_missing) const {
  Cached<T>& cached = std::get<std::array<Cached<T>, 2>>(cache_)[handles_missing ? 1 : 0];
  std::call_once(cached.once, [&] {
    cached.packed = std::make_unique<PackedDensity<T>>(request_, n_data_columns_, handles_missing);
  });
  return *cached.packed;
}

Statistics CompiledPass::run(const Samples& samples, Runtime& runtime,
                             const kernels::Outputs& outputs,
                             std::optional<Assignment> assignment) const {
  check_shape(samples);
  require(samples.columns == n_data_columns_, "X has ", samples.columns,
          " columns, but the model has ", n_data_columns_);
  const Density& density = request_.density;
  if (density.form == DensityForm::given) check_start(samples, density.centres.rows());
  const Assignment chosen = assignment.value_or(request_.assignment);
  bool in_float32 =
      samples.is_float32 && density.allows_float32 && samples.rows >= kLeastFloat32Rows;
  // Few rows are quicker to scan than an exception is to throw.
  bool handles_missing =
      request_.allow_missing &&
      (request_.expect_missing ||
       (samples.rows * samples.columns <= 256 &&
        check_values(samples, 0, samples.rows, domains_of(density, n_data_columns_), true)));
  for (;;) {
    try {
      return in_float32 ? run_blocks(packed<float>(handles_missing), chosen, samples,
                                     request_.n_least_likely, outputs, runtime)
                        : run_blocks(packed<double>(handles_missing), chosen, samples,
                                     request_.n_least_likely, outputs, runtime);
    } catch (const Rejected& rejected) {
      // From row 0, so that the error names the first bad value whichever thread met one.
      const bool has_missing = check_values(
          samples, 0, rejected.end, domains_of(density, n_data_columns_), request_.allow_missing);
      if (has_missing && !handles_missing) {
        handles_missing = true;
      } else {
        require(in_float32, "the model gives no finite result for rows ", rejected.begin, " to ",
                rejected.end);
        in_float32 = false;
      }
    }
  }
}

}  // namespace mixscout
