// Most visits find a row deferred once more. So the passes keep a bound on how far any distance has
// drifted, and measure a row again only when it may have crossed a threshold. No decision changes.
#include "estimators/sequential/passes.hpp"

#include <cmath>
#include <limits>

#include "estimators/sequential/thresholds.hpp"

namespace mixscout::sequential {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// Covers the rounding errors of a distance.
constexpr double kSlack = 1e-7;

/// A deferred row, whose distance lies between low - drift and high + drift.
struct Waiting {
  Index row;
  double low = -kInfinity;
  double high = kInfinity;
};

class Visitor {
 public:
  Visitor(const WhitenedRows& rows, const SequentialOptions& options, RunningClasses& classes,
          Runtime& runtime)
      : rows_(rows),
        options_(options),
        classes_(classes),
        runtime_(runtime),
        most_classes_(classes.count() + options.max_new_classes),
        upper_(threshold(options.upper)),
        lower_(threshold(options.lower)),
        result_{Labels::Constant(rows.count(), kNoLabel), {}},
        centred_(rows.width()),
        row_(rows.width()) {
    waiting_.reserve(rows.count());
    for (Index row = 0; row < rows.count(); ++row) waiting_.push_back({row});
  }

  Passes run() && {
    double upper = options_.upper;
    double lower = options_.lower;
    while (!waiting_.empty() && !runtime_.stopped()) {
      SequentialPass pass{.upper = upper, .lower = lower};
      classes_.refresh();
      visit_all(pass);
      result_.history.push_back(pass);
      runtime_.report({std::ssize(result_.history), Stage::search, classes_.count(),
                       static_cast<double>(pass.deferred)});
      if (pass.accepted + pass.founded > 0 && !options_.consolidate) continue;
      if (upper <= lower) break;
      upper -= options_.upper_step;
      lower += options_.lower_step;
      if (upper <= lower) upper = lower = (upper + lower) / 2;
      upper_ = threshold(upper);
      lower_ = threshold(lower);
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] Threshold threshold(double level) const {
    return {options_.distribution, rows_.width(), level, classes_.freedom()};
  }

  [[nodiscard]] bool may_have_crossed(const Waiting& entry) const {
    return entry.low - drift_ <= upper_.most() || entry.high + drift_ >= lower_.least();
  }

  void visit_all(SequentialPass& pass) {
    constexpr std::size_t kAhead = 16;
    for (std::size_t i = 0; i < waiting_.size(); ++i) {
      if (i % 256 == 0) runtime_.poll();
      // The rows to measure are scattered, so the hardware cannot foresee them.
      if (i + kAhead < waiting_.size()) {
        const Waiting& later = waiting_[i + kAhead];
        rows_.prefetch(may_have_crossed(later) ? later.row : 0);
      }
      Waiting entry = waiting_[i];
      if (may_have_crossed(entry) && !is_deferred(entry, pass)) continue;
      waiting_[pass.deferred++] = entry;
    }
    waiting_.resize(pass.deferred);
  }

  /// Measures the row, and acts on it.
  bool is_deferred(Waiting& entry, SequentialPass& pass) {
    const double* row = row_.data();
    rows_.read(entry.row, centred_.data(), row_.data());
    const auto [j, distance] = classes_.nearest(row);
    if (upper_.is_within(distance, classes_.freedom())) {
      drift_ += drift_of_accepting(j, distance);
      classes_.accept(row, j);
      upper_.follow(classes_.freedom());
      lower_.follow(classes_.freedom());
      result_.decisions[entry.row] = j;
      ++pass.accepted;
      return false;
    }
    if (lower_.is_within(distance, classes_.freedom())) {
      entry.low = distance - kSlack + drift_;
      entry.high = distance + kSlack - drift_;
      farthest_ = std::max(farthest_, distance);
      return true;
    }
    // At the cap a would-be founder is left for the last step.
    if (classes_.count() < most_classes_) {
      drift_ += farthest_;  // The new class may lie anywhere.
      result_.decisions[entry.row] = classes_.count();
      classes_.found(row);
      ++pass.founded;
    }
    return false;
  }

  /// The most that a deferred row's distance can change when class j takes a row at this distance.
  double drift_of_accepting(Index j, double distance) {
    const double size = classes_.sizes()[j];
    const double freedom = classes_.freedom();
    // The new degree of freedom and the class's new size stretch distances; the new scatter
    // shrinks them; and the mean moves.
    const double stretch = 0.5 * ((1 / freedom) + (2 / (size * (size + 2))));
    const double shrink = 0.5 * distance * distance / freedom;
    const double shift = (1 + stretch) * distance / (size + 1);
    const double drift = (farthest_ * std::max(stretch, shrink)) + shift;
    // A row that may have passed the lower threshold is measured at its next visit anyway.
    farthest_ = std::min(farthest_ + (farthest_ * stretch) + shift, lower_.most());
    return drift;
  }

  const WhitenedRows& rows_;
  const SequentialOptions& options_;
  RunningClasses& classes_;
  Runtime& runtime_;
  Index most_classes_;
  Threshold upper_, lower_;
  Passes result_;
  Vector centred_, row_;  ///< Scratch.
  std::vector<Waiting> waiting_;
  double drift_ = 0;
  double farthest_ = 0;  ///< Bounds the distance of every row whose own bounds are still of use.
};

}  // namespace

Passes run_passes(const WhitenedRows& rows, const SequentialOptions& options,
                  RunningClasses& classes, Runtime& runtime) {
  return Visitor(rows, options, classes, runtime).run();
}

}  // namespace mixscout::sequential
