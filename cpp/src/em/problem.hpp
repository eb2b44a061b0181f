// The E and M steps on one set of rows: a table, or all the data.
#pragma once

#include <atomic>
#include <limits>

#include "em/setting.hpp"
#include "kernels/interface.hpp"

namespace mixscout {

/// A mixture and what a pass with it found.
struct Fit {
  Mixture mixture;
  Statistics statistics;
  double score = std::numeric_limits<double>::infinity();  ///< The criterion.
  bool is_sound = false;  ///< No component is too small, or has collapsed.
  std::vector<Iteration> history;

  [[nodiscard]] Index k() const { return mixture.n_components(); }
  /// The margin keeps rounding errors from deciding between two routes to one optimum.
  [[nodiscard]] bool beats(const Fit& other, double margin = 1e-3) const {
    return is_sound != other.is_sound ? is_sound : score < other.score - margin;
  }
};

class Problem {
 public:
  /// The arguments must outlive the problem.
  Problem(const Setting& setting, const Table& table, Runtime& runtime);
  Problem(const Setting& setting, const Data& data, Runtime& runtime);
  /// The rows of one component, to be fitted with no noise and no outliers. Their labels only
  /// count.
  Problem(const Problem& whole, const Table& members);

  [[nodiscard]] PassRequest request(const Mixture& mixture, Assignment assignment) const;
  /// Outputs are for tables only.
  [[nodiscard]] Statistics ask(const PassRequest& request,
                               const kernels::Outputs& outputs = {}) const;

  /// The E step: sets the fit's statistics and score from its mixture. With `size_rule`, the rows
  /// that a draw gives to classes too small are drawn again among the others.
  void expect(Fit& fit, Assignment assignment = Assignment::soft, std::uint64_t key = 0,
              bool size_rule = false) const;

  /// Sets the score and soundness from the statistics.
  void judge(Fit& fit) const;

  /// The M step. See mixscout::maximise.
  void maximise(const Statistics& statistics, Mixture& mixture, double least_mass = 0) const;

  /// The statistics of starting labels, or else of the data's own starting responsibilities.
  /// `pivot` is any point near the rows; empty costs a pass to find one for each component.
  [[nodiscard]] Statistics starting_statistics(const Mixture& blank, Index k, const Labels& labels,
                                               const Vector& pivot = {},
                                               std::optional<std::uint64_t> draw_key = {}) const;

  /// The components that the size rule removes, leaving at least `least_k`.
  [[nodiscard]] std::vector<Index> undersized(const Mixture& mixture, const Statistics& statistics,
                                              Index least_k) const;

  /// The log-likelihood that one more component must gain to pay for itself.
  [[nodiscard]] double price_of_component(const Mixture& mixture) const;

  [[nodiscard]] const Setting& setting() const { return setting_; }
  [[nodiscard]] Runtime& runtime() const { return runtime_; }
  [[nodiscard]] const Table* table() const { return table_; }  ///< Null for all the data.
  [[nodiscard]] double n_rows() const { return n_rows_; }
  /// Roughly the multiply-adds spent so far. Unlike a clock, it gives the same budget on every run.
  [[nodiscard]] std::int64_t work() const { return *work_; }

 private:
  [[nodiscard]] PassRequest blank_request() const;
  [[nodiscard]] Statistics ask(const Data& data, const PassRequest& request,
                               const kernels::Outputs& outputs) const;
  [[nodiscard]] Statistics draw(const Data& data, const Mixture& mixture, PassRequest request,
                                bool size_rule) const;
  [[nodiscard]] bool is_sound(const Fit& fit) const;
  [[nodiscard]] double price_of_parameter() const;
  [[nodiscard]] double parameters_saved(const Mixture& mixture) const;

  const Setting& setting_;
  Runtime& runtime_;
  Data data_;
  const Table* table_ = nullptr;
  double n_rows_;
  bool is_local_ = false;
  std::shared_ptr<std::atomic<std::int64_t>> work_ = std::make_shared<std::atomic<std::int64_t>>(0);
};

/// The density below which a row is an outlier of the mixture that `density` holds.
OutlierRule outlier_rule(const Setting& setting, const Density& density);

/// Drops these components, given in ascending order, from a fit's mixture and statistics.
void remove_components(Fit& fit, const std::vector<Index>& removed);

}  // namespace mixscout
