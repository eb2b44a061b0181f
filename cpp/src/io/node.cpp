#include "io/node.hpp"

#include <bit>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <span>

#include "io/base64.hpp"
#include "mixscout/limits.hpp"

namespace mixscout::io {
namespace {

/// Larger matrices are packed, which is shorter and quicker. Smaller ones stay readable.
constexpr Index kMostReadableCells = 4096;

void transfer_packed(Node& node, Matrix& matrix) {
  static_assert(std::endian::native == std::endian::little);
  const auto cells = [&] { return std::span(matrix.data(), matrix.size()); };
  Index rows = matrix.rows();
  Index columns = matrix.cols();
  std::string text = node.is_reading() ? "" : to_base64(std::as_bytes(cells()));
  node.field("rows", rows);
  node.field("columns", columns);
  node.field("base64", text);
  if (!node.is_reading()) return;
  // Three bytes take four characters. A matrix with no cells may still have a width.
  const auto n_cells = static_cast<Index>(text.size() / 4 * 3 / sizeof(double));
  const bool has_room =
      columns > 0 && columns <= std::max(n_cells, kMaxColumns) && rows == n_cells / columns;
  if (has_room) matrix.resize(rows, columns);
  if (!has_room || !from_base64(text, std::as_writable_bytes(cells()))) {
    node.fail("does not hold the cells of its rows and columns");
  }
}

void transfer_rows(Node& node, Matrix& matrix) {
  std::vector<Vector> rows(matrix.rowwise().begin(), matrix.rowwise().end());
  node.list(rows);
  const Index columns = rows.empty() ? 0 : rows[0].size();
  if (std::ranges::any_of(rows, [&](const Vector& row) { return row.size() != columns; })) {
    node.fail("has rows of different lengths");
  }
  matrix.resize(std::ssize(rows), columns);
  for (Index i = 0; i < matrix.rows(); ++i) matrix.row(i) = rows[i];
}

}  // namespace

bool Node::is_null() const { return json_->is_null(); }

bool Node::has(const char* key) const { return json_->contains(key); }

void Node::require_all_read() const {
  if (is_reading() && json_->is_object() && !json_->empty()) {
    fail("has the unknown field " + nlohmann::json(json_->begin().key()).dump());
  }
}

void Node::fail(const std::string& problem) const {
  throw std::invalid_argument(path_ + " " + problem);
}

Node Node::member(const char* key) {
  if (is_reading() && !has(key)) fail(std::string("lacks the field \"") + key + '"');
  return {(*json_)[key], direction_, path_ + "." + key};
}

void Node::remove(const char* key) {
  if (is_reading()) json_->erase(key);
}

Index Node::list_length(Index length) {
  if (!is_reading()) *json_ = nlohmann::json::array_t(length);
  if (!json_->is_array()) fail("is not a list");
  return static_cast<Index>(json_->size());
}

Node Node::element(Index position) { return {(*json_)[position], direction_, path_ + "[]"}; }

template <class Value>
void Node::scalar(Value& value, bool has_type, const char* expected) {
  if (!is_reading()) {
    *json_ = value;
  } else if (has_type) {
    json_->get_to(value);
  } else {
    fail(std::string("is not ") + expected);
  }
}

void transfer(Node& node, bool& value) {
  node.scalar(value, node.json_->is_boolean(), "true or false");
}

void transfer(Node& node, std::int64_t& value) {
  const nlohmann::json& json = *node.json_;
  const bool fits = json.is_number_unsigned()
                        ? std::in_range<std::int64_t>(json.get<std::uint64_t>())
                        : json.is_number_integer();
  node.scalar(value, fits, "an integer");
}

void transfer(Node& node, std::uint64_t& value) {
  node.scalar(value, node.json_->is_number_unsigned(), "an integer from 0");
}

void transfer(Node& node, double& value) {
  using Limits = std::numeric_limits<double>;
  nlohmann::json& json = *node.json_;
  if (node.is_reading() ? !json.is_string() : std::isfinite(value)) {
    node.scalar(value, json.is_number(), "a number");
  } else if (!node.is_reading() && std::isnan(value)) {
    json = "nan";
  } else {
    node.choice(
        value,
        {{Limits::infinity(), "inf"}, {-Limits::infinity(), "-inf"}, {Limits::quiet_NaN(), "nan"}});
  }
}

void transfer(Node& node, std::string& value) {
  node.scalar(value, node.json_->is_string(), "text");
}

void transfer(Node& node, Matrix& value) {
  const bool is_only_a_width = value.rows() == 0 && value.cols() > 0;
  const bool is_packed = node.is_reading() ? node.json_->is_object()
                                           : value.size() > kMostReadableCells || is_only_a_width;
  is_packed ? transfer_packed(node, value) : transfer_rows(node, value);
}

}  // namespace mixscout::io
