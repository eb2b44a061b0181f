// Base64 as in RFC 4648, with padding.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace mixscout::io {

constexpr std::size_t base64_length(std::size_t n_bytes) { return (n_bytes + 2) / 3 * 4; }

std::string to_base64(std::span<const std::byte> bytes);

/// Returns whether the text encodes exactly as many bytes as there is room for.
[[nodiscard]] bool from_base64(std::string_view text, std::span<std::byte> bytes);

}  // namespace mixscout::io
