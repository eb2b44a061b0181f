// A place in a JSON document that is being read or written.
//
// transfer(node, value) copies the value into the node or out of it, so that one list of a struct's
// fields serves both directions. A size always comes from what the document holds, and never from
// what it claims.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mixscout/types.hpp"

namespace mixscout::io {

class Node {
 public:
  enum class Direction : std::uint8_t { reading, writing };

  /// Reading removes each field from the document, so that what is left is unknown.
  Node(nlohmann::json& json, Direction direction, std::string path)
      : json_(&json), direction_(direction), path_(std::move(path)) {}

  template <class Value>
  void field(const char* key, Value& value) {
    Node child = member(key);
    transfer(child, value);
    child.require_all_read();
    remove(key);
  }

  /// A field that a file may lack, in which case the value is left as it is.
  template <class Value>
  void optional_field(const char* key, Value& value) {
    if (!is_reading() || has(key)) field(key, value);
  }

  /// A list, of a std::vector or of an Eigen vector.
  template <class List>
  void list(List& values) {
    const Index n = list_length(std::ssize(values));
    values.resize(n);
    for (Index i = 0; i < n; ++i) {
      Node child = element(i);
      transfer(child, values[i]);
      child.require_all_read();
    }
  }

  /// An enumeration, as the name of its value.
  template <class Enum>
  void choice(Enum& value, std::initializer_list<std::pair<Enum, std::string_view>> names) {
    std::string name;
    for (const auto& [named, text] : names) {
      if (named == value) name = text;
    }
    transfer(*this, name);
    const auto found = std::ranges::find(names, name, &std::pair<Enum, std::string_view>::second);
    if (found == names.end()) fail("has an unknown value");
    value = found->first;
  }

  [[nodiscard]] bool is_reading() const { return direction_ == Direction::reading; }
  [[nodiscard]] bool is_null() const;
  void require_all_read() const;
  /// Throws std::invalid_argument, with the node's path before the problem.
  [[noreturn]] void fail(const std::string& problem) const;

  friend void transfer(Node& node, bool& value);
  friend void transfer(Node& node, std::int64_t& value);
  friend void transfer(Node& node, std::uint64_t& value);
  /// A number, or "inf", "-inf" or "nan".
  friend void transfer(Node& node, double& value);
  friend void transfer(Node& node, std::string& value);
  /// A list of rows, or if it is large its "rows", "columns" and little-endian "base64".
  friend void transfer(Node& node, Matrix& value);

 private:
  [[nodiscard]] bool has(const char* key) const;
  Node member(const char* key);
  void remove(const char* key);
  /// Makes the node a list of this length, or returns the length of the list that it is.
  Index list_length(Index length);
  Node element(Index position);
  template <class Value>
  void scalar(Value& value, bool has_type, const char* expected);

  nlohmann::json* json_;
  Direction direction_;
  std::string path_;
};

/// Index is not std::int64_t on every platform.
template <std::signed_integral Integer>
void transfer(Node& node, Integer& value) {
  std::int64_t wide = value;
  transfer(node, wide);
  if (!std::in_range<Integer>(wide)) node.fail("is out of range");
  value = static_cast<Integer>(wide);
}

template <class Value>
void transfer(Node& node, std::vector<Value>& values) {
  node.list(values);
}

template <class Scalar>
void transfer(Node& node, Eigen::Matrix<Scalar, Eigen::Dynamic, 1, Eigen::DontAlign>& values) {
  node.list(values);
}

/// Empty is null.
template <class Value>
void transfer(Node& node, std::optional<Value>& value) {
  if (node.is_reading()) value = node.is_null() ? std::nullopt : std::optional(Value{});
  if (value) transfer(node, *value);
}

}  // namespace mixscout::io
