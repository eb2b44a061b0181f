#include "engine/compiled_pass.hpp"

#include <algorithm>

#include "base/require.hpp"
#include "engine/kernel_call.hpp"
#include "engine/screened_pass.hpp"
#include "engine/value_checks.hpp"

namespace mixscout {
namespace {

/// Small float32 input is widened, so that it gives the same bits in either type.
bool is_worth_float32(const Samples& samples) {
  return samples.is_float32 && samples.rows >= (samples.columns < 64 ? 16384 : 4096);
}

/// The plain pass, in which every row meets every component.
template <class T>
void run_blocks(const kernels::Plan<T>& plan, const Samples& samples,
                const kernels::Outputs& outputs, LowestRows* least_likely, Vector& sums,
                Runtime& runtime) {
  const kernels::Rows rows = rows_of(samples);
  const Index cost = row_cost(plan);
  const Index block = block_rows(samples.rows, cost);
  const Index n_blocks = (samples.rows + block - 1) / block;
  const Index n_sums = sums.size();
  const Index kernel_bytes = functions<T>().workspace_bytes(plan);
  const Index typicality_bytes = least_likely != nullptr ? block * Index{sizeof(double)} : 0;
  const bool wants_threads = n_blocks > 1 && samples.rows * cost > 1'500'000;
  // A wave of blocks keeps its sums apart until they can be added in order.
  const Index n_threads = wants_threads ? runtime.n_threads() : 1;
  const Index wave = n_threads == 1 ? 1 : std::clamp((1 << 19) / n_sums, n_threads, 64 * n_threads);

  // Padded, so that two threads never write to one cache line.
  Matrix block_sums(std::min(wave, n_blocks), n_sums + 16);
  for (Index first = 0; first < n_blocks; first += wave) {
    const Index count = std::min(wave, n_blocks - first);
    runtime.parallel_for(count, [&](Index i) {
      const Index begin = (first + i) * block;
      const Index end = std::min(begin + block, samples.rows);
      std::byte* workspace = runtime.workspace(typicality_bytes + kernel_bytes);
      kernels::Outputs own = outputs;
      if (least_likely != nullptr) own.typicality = reinterpret_cast<double*>(workspace);
      block_sums.row(i).head(n_sums).setZero();
      if (!functions<T>().run(plan, rows, begin, end, own, &block_sums(i, 0),
                              workspace + typicality_bytes)) {
        throw Rejected(begin, end);
      }
      if (least_likely != nullptr)
        least_likely->offer(samples, begin, {own.typicality, own.typicality + (end - begin)});
    });
    for (Index i = 0; i < count; ++i) sums += block_sums.row(i).head(n_sums).transpose();
  }
}

template <class T>
Statistics run_packed(const PassSpec& request, const PackedDensity<T>& packed,
                      Assignment assignment, const Samples& samples,
                      const kernels::Outputs& outputs, Runtime& runtime) {
  kernels::Plan<T> plan = packed.plan();
  plan.assignment = assignment;
  Vector sums = Vector::Zero(packed.n_sums());
  LowestRows least_likely(request.n_least_likely);
  LowestRows* wanted = request.n_least_likely > 0 ? &least_likely : nullptr;
  if (const std::optional<Screen> screen = screen_for(request, plan, samples, outputs, runtime)) {
    run_screened(*screen, plan, samples, outputs, wanted, sums, runtime);
  } else {
    run_blocks(plan, samples, outputs, wanted, sums, runtime);
  }
  Statistics statistics = statistics_from(sums, plan);
  if (wanted != nullptr) statistics.least_likely = least_likely.select(samples);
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
  bool in_float32 = density.allows_float32 && is_worth_float32(samples);
  // Few rows are quicker to scan than an exception is to throw.
  bool handles_missing =
      request_.allow_missing &&
      (request_.expect_missing ||
       (samples.rows * samples.columns <= 256 &&
        check_values(samples, 0, samples.rows, domains_of(density, n_data_columns_), true)));
  for (;;) {
    try {
      return in_float32 ? run_packed(request_, packed<float>(handles_missing), chosen, samples,
                                     outputs, runtime)
                        : run_packed(request_, packed<double>(handles_missing), chosen, samples,
                                     outputs, runtime);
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
