// One pass over rows. Only the author of a DataSource needs this header.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "mixscout/control.hpp"
#include "mixscout/statistics.hpp"

namespace mixscout {

struct PassSpec;

/// What a fit wants summed over the rows. Its contents are the library's own. It is cheap to copy,
/// and may be shared between threads.
class MIXSCOUT_EXPORT PassRequest {
 public:
  PassRequest();
  explicit PassRequest(PassSpec spec);

  /// For another process, with the same version of the library and the same byte order.
  [[nodiscard]] std::string to_bytes() const;
  static PassRequest from_bytes(std::string_view bytes);

  [[nodiscard]] const PassSpec& spec() const { return *spec_; }

 private:
  std::shared_ptr<const PassSpec> spec_;
};

MIXSCOUT_EXPORT Statistics run_pass(const Samples& samples, const PassRequest& request,
                                    const Control& control = {});

}  // namespace mixscout
