// SQUAREM (Varadhan and Roland, 2008) on statistics. With s0, s1, s2 those of three successive EM
// steps, the point at length a is (1 - a)^2 s0 + 2 a (1 - a) s1 + a^2 s2. An M step follows, so the
// result obeys every constraint of the model.
#pragma once

#include "em/objective.hpp"

namespace mixscout {

class Extrapolation {
 public:
  /// The arguments must outlive it.
  Extrapolation(const Statistics& first, const Statistics& second, const Fit& third);

  /// |s1 - s0| / |s2 - 2 s1 + s0|: about the number of plain steps in which the distance to the
  /// limit falls by a factor e.
  [[nodiscard]] double length() const { return length_; }

  /// Nothing if a mass or a variance would come too near to 0.
  [[nodiscard]] std::optional<Statistics> at(double length) const;

 private:
  const Statistics &first_, &second_, &third_;
  double length_;
};

}  // namespace mixscout
