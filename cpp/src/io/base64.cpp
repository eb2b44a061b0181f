#include "io/base64.hpp"

#include <array>
#include <cstdint>

namespace mixscout::io {
namespace {

constexpr std::string_view kDigits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// The value of each character as a digit, or -1.
constexpr auto kValues = [] {
  std::array<int, 256> values{};
  values.fill(-1);
  for (int value = 0; value < 64; ++value) values[kDigits[value]] = value;
  return values;
}();

}  // namespace

std::string to_base64(std::span<const std::byte> bytes) {
  std::string text(base64_length(bytes.size()), '=');
  auto digit = text.begin();
  std::uint32_t bits = 0;
  int n_bits = 0;
  for (const std::byte byte : bytes) {
    bits = (bits << 8) | std::to_integer<std::uint32_t>(byte);
    for (n_bits += 8; n_bits >= 6; n_bits -= 6) *digit++ = kDigits[(bits >> (n_bits - 6)) & 63];
  }
  if (n_bits > 0) *digit = kDigits[(bits << (6 - n_bits)) & 63];
  return text;
}

bool from_base64(std::string_view text, std::span<std::byte> bytes) {
  if (text.size() != base64_length(bytes.size())) return false;
  std::size_t position = 0;
  std::uint32_t bits = 0;
  int n_bits = 0;
  for (std::byte& byte : bytes) {
    for (; n_bits < 8; n_bits += 6) {
      const int value = kValues[static_cast<unsigned char>(text[position++])];
      if (value < 0) return false;
      bits = (bits << 6) | static_cast<std::uint32_t>(value);
    }
    n_bits -= 8;
    byte = static_cast<std::byte>(bits >> n_bits);
  }
  return text.find_first_not_of('=', position) == std::string_view::npos;
}

}  // namespace mixscout::io
