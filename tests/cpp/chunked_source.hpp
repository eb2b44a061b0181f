// A DataSource over uneven chunks of one matrix.
#pragma once

#include "checks.hpp"

namespace mixscout::tests {

class ChunkedSource : public DataSource {
 public:
  /// The first chunk has no rows, and the second has one.
  explicit ChunkedSource(const Matrix& x) {
    Index begin = 0;
    for (const Index end : {Index{0}, Index{1}, x.rows() / 3, x.rows()}) {
      chunks_.emplace_back(x.middleRows(begin, end - begin)).first_row = begin;
      begin = end;
    }
  }

  [[nodiscard]] Index columns() const override { return chunks_[0].columns; }

  [[nodiscard]] Survey survey(const SurveyRequest& request) const override {
    return sum([&](const Samples& chunk) { return run_survey(chunk, request); });
  }

  [[nodiscard]] Statistics pass(const PassRequest& request) const override {
    return sum([&](const Samples& chunk) { return run_pass(chunk, request); });
  }

 private:
  template <class Run>
  [[nodiscard]] std::invoke_result_t<Run, Samples> sum(const Run& run) const {
    auto total = run(chunks_[0]);
    for (const Samples& chunk : std::span(chunks_).subspan(1)) total += run(chunk);
    return total;
  }

  std::vector<Samples> chunks_;
};

}  // namespace mixscout::tests
