// The public handle of a PassSpec, and its bytes: the fields in order, each array after its size.
#include <algorithm>
#include <cstring>

#include "base/require.hpp"
#include "engine/compiled_pass.hpp"
#include "mixscout/pass.hpp"

namespace mixscout {
namespace {

constexpr std::string_view kHeading = "mixscout " MIXSCOUT_VERSION " pass";

template <class T, class Struct>
concept Is = std::same_as<std::remove_const_t<T>, Struct>;

void visit_fields(auto& archive, Is<BlockDensity> auto& block) {
  archive(block.form, block.values, block.places, block.factors, block.scales, block.origin,
          block.cell_offsets, block.n_levels, block.degrees_of_freedom, block.added_distances,
          block.is_overdispersed, block.shapes, block.projections, block.is_sketched, block.probes);
}

template <Is<PassSpec> Spec>
void visit_fields(auto& archive, Spec& spec) {
  auto& density = spec.density;
  std::conditional_t<std::is_const_v<Spec>, const BlockDensity, BlockDensity>& first = density;
  archive(first, density.further_blocks, density.columns, density.offsets, density.centres,
          density.classes, density.background, density.background_log_density, density.log_widths,
          density.allows_float32, spec.assignment, spec.order, spec.draw_key, spec.removed,
          spec.negligible, spec.weight_scale, spec.n_least_likely, spec.allow_missing,
          spec.expect_missing);
}

struct Writer {
  void operator()(const auto&... values) { (write(values), ...); }

  template <class T>
  void write(const T& value) {
    if constexpr (std::is_scalar_v<T>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (requires { value.rows(); }) {
      (*this)(value.rows(), value.cols());
      bytes.append(reinterpret_cast<const char*>(value.data()),
                   value.size() * sizeof *value.data());
    } else if constexpr (std::ranges::range<T>) {
      write(std::ssize(value));
      for (const auto& entry : value) write(entry);
    } else {
      visit_fields(*this, value);
    }
  }

  std::string bytes{kHeading};
};

struct Reader {
  void operator()(auto&... values) { (read(values), ...); }

  template <class T>
  void read(T& value) {
    if constexpr (std::is_scalar_v<T>) {
      take(&value, 1);
    } else if constexpr (requires { value.rows(); }) {
      const Index rows = read_size();
      const Index cols = read_size();
      check(cols == 0 || rows <= std::ssize(rest) / cols);
      check(T::ColsAtCompileTime != 1 || cols == 1);
      value.resize(rows, cols);
      take(value.data(), value.size());
    } else if constexpr (std::ranges::range<T>) {
      for (Index left = read_size(); left > 0; --left) read(value.emplace_back());
    } else {
      visit_fields(*this, value);
    }
  }

  Index read_size() {
    Index size = 0;
    read(size);
    check(size >= 0);
    return size;
  }

  template <class T>
  void take(T* values, std::size_t count) {
    check(count <= rest.size() / sizeof(T));
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(values), count * sizeof(T)));
  }

  static void check(bool is_sound) { require(is_sound, "the bytes of the request are damaged"); }

  std::string_view rest;
};

}  // namespace

PassRequest::PassRequest() : PassRequest(PassSpec{}) {}

PassRequest::PassRequest(PassSpec spec)
    : spec_(std::make_shared<const PassSpec>(std::move(spec))) {}

std::string PassRequest::to_bytes() const {
  Writer writer;
  writer(*spec_);
  return std::move(writer.bytes);
}

PassRequest PassRequest::from_bytes(std::string_view bytes) {
  require(bytes.starts_with(kHeading), "the bytes are no request of mixscout " MIXSCOUT_VERSION);
  Reader reader{bytes.substr(kHeading.size())};
  PassSpec spec;
  reader(spec);
  Reader::check(reader.rest.empty());
  return PassRequest(std::move(spec));
}

Statistics run_pass(const Samples& samples, const PassRequest& request, const Control& control) {
  Runtime runtime(control);
  return run_pass(samples, request.spec(), runtime);
}

}  // namespace mixscout
