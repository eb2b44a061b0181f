#include "data/table.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/counter_random.hpp"
#include "base/indexing.hpp"

namespace mixscout {
namespace {

constexpr Index kLabelledPerClass = 64;

/// Collects rows, adding up the weights of equal ones.
class TableBuilder {
 public:
  TableBuilder(Index capacity, Index columns, bool with_labels)
      : with_labels_(with_labels), slots_(std::bit_ceil<std::size_t>(2 * capacity), -1) {
    table_.values.resize(capacity, columns);
    table_.weights.resize(capacity);
    table_.labels.resize(capacity);
  }

  [[nodiscard]] Index rows() const { return rows_; }

  /// `weight_if_seen` is added instead of `weight` if the row is there already. Returns its place.
  Index add(const RowSelection& from, Index row, double weight, double weight_if_seen) {
    const std::int64_t label = with_labels_ ? from.labels[row] : kNoLabel;
    double* values = &table_.values(rows_, 0);
    const Index d = table_.values.cols();
    std::uint64_t hash = label;
    for (Index a = 0; a < d; ++a) {
      // One form of NaN and of zero, so that equal rows have equal bits.
      const double value = from.values(row, a);
      values[a] = std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value + 0.0;
      hash =
          std::rotl((hash ^ std::bit_cast<std::uint64_t>(values[a])) * 0x9E3779B97F4A7C15ULL, 29);
    }
    const std::size_t mask = slots_.size() - 1;
    std::size_t slot = derive(hash, 0) & mask;
    for (; slots_[slot] >= 0; slot = (slot + 1) & mask) {
      const Index seen = slots_[slot];
      if (table_.labels[seen] == label &&
          std::memcmp(&table_.values(seen, 0), values, d * sizeof(double)) == 0) {
        table_.weights[seen] += weight_if_seen;
        return seen;
      }
    }
    slots_[slot] = static_cast<int>(rows_);
    table_.labels[rows_] = label;
    table_.weights[rows_] = weight;
    return rows_++;
  }

  Table finish() && {
    table_.values.conservativeResize(rows_, Eigen::NoChange);
    table_.weights.conservativeResize(rows_);
    table_.labels.conservativeResize(with_labels_ ? rows_ : 0);
    return std::move(table_);
  }

 private:
  bool with_labels_;
  std::vector<int> slots_;
  Table table_;
  Index rows_ = 0;
};

}  // namespace

Samples Table::samples() const {
  Samples view(values);
  if ((weights.array() != 1).any())
    view.weights = {weights.data(), weights.data() + weights.size()};
  view.labels = {labels.data(), labels.data() + labels.size()};
  return view;
}

Table Table::subset(const std::vector<Index>& rows) const {
  Table part{take_rows(values, rows), take(weights, rows), {}, false};
  if (labels.size() > 0) part.labels = labels(rows);
  return part;
}

void Table::include(const Table& other) {
  std::vector<Index> unseen = first_indices(other.rows());
  std::erase_if(unseen, [&](Index row) {
    return std::ranges::any_of(values.rowwise(), [&](const auto& own) {
      return std::memcmp(own.data(), &other.values(row, 0), own.size() * sizeof(double)) == 0;
    });
  });
  if (unseen.empty()) return;
  const Table added = other.subset(unseen);
  values.conservativeResize(rows() + added.rows(), Eigen::NoChange);
  values.bottomRows(added.rows()) = added.values;
  weights.conservativeResize(rows());
  weights.tail(added.rows()) = added.weights;
  labels.conservativeResize(labels.size() + added.labels.size());
  labels.tail(added.labels.size()) = added.labels;
}

Table Table::thinned(Index most) const {
  std::vector<Index> kept = first_indices(std::min(most, rows()));
  for (Index& row : kept) row = (2 * row + 1) * rows() / (2 * std::ssize(kept));
  return subset(kept);
}

Table table_from(const Survey& survey, Index most, bool with_labels, Vector* totals) {
  const RowSelection& sampled = survey.sampled;
  const Index count = std::min(most, sampled.values.rows());
  const bool is_complete = count == survey.rows;
  const double threshold = sampled.priorities[count - 1];
  const Index capacity =
      count + survey.distinct.values.rows() + (kLabelledPerClass * std::ssize(survey.labelled));
  TableBuilder builder(capacity, sampled.values.cols(), with_labels);
  // Horvitz and Thompson: a row of weight w that counts s in the sample has equals that weigh
  // (S - s) / rate in the data, where S is the sum of their s.
  const double scale = weight_scale_of(survey);
  const double rate = is_complete ? 1 : threshold / scale;
  Vector own_terms = Vector::Zero(capacity);
  for (Index row = 0; row < count; ++row) {
    // A sample is thinned to the point where its lightest rows count once.
    const double weight = is_complete ? sampled.weights[row] * scale
                                      : std::max(1.0, sampled.weights[row] * threshold);
    own_terms[builder.add(sampled, row, weight, weight)] +=
        weight * ((sampled.weights[row] * scale) - (weight / rate));
  }
  for (const RowSelection& labelled : survey.labelled) {
    for (Index row = 0; with_labels && row < std::min(labelled.values.rows(), kLabelledPerClass);
         ++row) {
      if (labelled.priorities[row] > threshold) builder.add(labelled, row, 1, 1);
    }
  }
  const RowSelection& distinct = survey.distinct;
  for (Index row = 0; row < distinct.values.rows() && builder.rows() < distinct.values.rows();
       ++row) {
    builder.add(distinct, row, 1, 0);
  }
  Table table = std::move(builder).finish();
  table.is_complete = is_complete;
  if (totals != nullptr)
    *totals = own_terms.head(table.rows()).cwiseQuotient(table.weights) + (table.weights / rate);
  return table;
}

void sort_canonically(Table& table, const Vector& centre, const Vector& scale) {
  Vector keys(table.rows());
  const Vector reciprocals = scale.cwiseInverse();
  for (Index row = 0; row < table.rows(); ++row) {
    const auto z = ((table.values.row(row).transpose() - centre).cwiseProduct(reciprocals)).array();
    keys[row] = z.isNaN().select(0, z.square()).sum();
  }
  const auto bytes = table.values.cols() * sizeof(double);
  std::vector<Index> order = first_indices(table.rows());
  std::ranges::sort(order, [&](Index a, Index b) {
    if (keys[a] != keys[b]) return keys[a] < keys[b];
    const int bits = std::memcmp(&table.values(a, 0), &table.values(b, 0), bytes);
    return bits != 0 ? bits < 0 : table.labels.size() > 0 && table.labels[a] < table.labels[b];
  });
  const bool is_complete = table.is_complete;
  table = table.subset(order);
  table.is_complete = is_complete;
}

}  // namespace mixscout
