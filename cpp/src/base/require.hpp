// Argument checks.
#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace mixscout {

template <class... Parts>
std::string join(const Parts&... parts) {
  std::ostringstream text;
  text.precision(15);
  (text << ... << parts);
  return text.str();
}

/// Whether no entry is NaN, or beyond the limit in magnitude.
bool is_moderate(const auto& values, double limit) { return (values.array().abs() <= limit).all(); }

/// Throws std::invalid_argument, with the parts as its message, unless the condition holds.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) [[unlikely]] {
    throw std::invalid_argument(join(parts...));
  }
}

}  // namespace mixscout
