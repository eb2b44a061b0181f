#include "data/row_set.hpp"

#include "engine/access.hpp"

namespace mixscout {
namespace {

std::int64_t work_of(const PassSpec& request, Index n_rows) {
  const Index k = request.density.centres.rows();
  const Index d = request.density.centres.cols();
  const Index terms = request.order == MomentOrder::full ? d * d : 4 * d;
  // The M step and the factorisations cost about as much as a few hundred rows.
  return (n_rows + 300) * (k + 1) * (terms + 40);
}

}  // namespace

RowSet::RowSet(const Table& table, const Prepared& prepared, Runtime& runtime)
    : data_(table.samples()),
      table_(&table),
      has_missing_(prepared.profile.has_missing),
      weight_(table.weights.sum()),
      stands_for_(prepared.stands_for),
      runtime_(&runtime) {}

RowSet::RowSet(const Data& data, const Prepared& prepared, Runtime& runtime)
    : data_(data),
      columns_(prepared.profile.map.kept_if_some()),
      has_missing_(prepared.profile.has_missing),
      weight_scale_(prepared.weight_scale),
      weight_(prepared.weight()),
      stands_for_(prepared.stands_for),
      runtime_(&runtime) {}

RowSet::RowSet(const Data& data, double weight, bool has_missing, Runtime& runtime)
    : data_(data),
      has_missing_(has_missing),
      weight_(weight),
      stands_for_(weight_),
      runtime_(&runtime) {}

RowSet RowSet::part(const Table& table) const {
  RowSet rows = *this;
  rows.data_ = table.samples();
  rows.table_ = &table;
  rows.columns_.clear();
  rows.weight_scale_ = 1;
  rows.weight_ = rows.stands_for_ = table.weights.sum();
  return rows;
}

RowSet RowSet::with_start_labels(const Labels& labels) const {
  RowSet rows = *this;
  rows.data_.samples.start_labels = {labels.data(), labels.data() + labels.size()};
  return rows;
}

RowSet RowSet::with_partition(const Labels& parts, const Vector& weights) const {
  RowSet rows = with_start_labels(parts);
  rows.data_.samples.labels = rows.data_.samples.start_labels;
  rows.data_.samples.weights = {weights.data(), weights.data() + weights.size()};
  return rows;
}

Statistics RowSet::pass(PassSpec& request, const kernels::Outputs& outputs) const {
  request.expect_missing = has_missing_;
  request.weight_scale = weight_scale_;
  request.density.columns = columns_;
  if (data_.source != nullptr) return ask(data_, request, *runtime_);
  if (table_ != nullptr) *work_ += work_of(request, table_->rows());
  return run_pass(data_.samples, request, *runtime_, outputs);
}

}  // namespace mixscout
