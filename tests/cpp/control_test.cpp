#include <thread>

#include "made_up.hpp"

namespace mixscout::tests {
namespace {

/// A fit that ends only when a hook or the clock ends it.
MixtureSummary endless_fit(const Control& control) {
  const Mixture start = overlapping("full", 5, 6);
  return fit_mixture(sample(start, 20'000, 1).values, steps_from(start, 1'000'000'000), control);
}

struct Abandoned : std::exception {};

}  // namespace

TEST_CASE("control: on_iteration sees each step on the calling thread, and can stop the fit") {
  const std::thread::id caller = std::this_thread::get_id();
  std::vector<double> objectives;
  Control control = on_threads(3);
  control.on_iteration = [&](const Iteration& step) {
    CHECK(std::this_thread::get_id() == caller);
    objectives.push_back(step.objective);
    CHECK(step.iteration == std::ssize(objectives));
    return step.iteration == 4;
  };
  const MixtureSummary fit = endless_fit(control);
  CHECK(fit.termination == Termination::callback);
  CHECK(fit.lower_bounds == objectives);
  CHECK(objectives.size() == 4);
}

TEST_CASE("control: an exception from a hook abandons the fit and reaches the caller") {
  const std::thread::id caller = std::this_thread::get_id();
  Control control = on_threads(3);
  SUBCASE("poll") {
    control.poll = [&] {
      CHECK(std::this_thread::get_id() == caller);
      throw Abandoned();
    };
  }
  SUBCASE("on_iteration") {
    control.on_iteration = [](const Iteration&) -> bool { throw Abandoned(); };
  }
  CHECK_THROWS_AS(endless_fit(control), Abandoned);
}

TEST_CASE("control: max_time gives a valid model and says why") {
  Control control;
  control.max_time = 1e-9;
  const Matrix x = sample(overlapping("full", 3, 3), 2000, 2).values;
  for (const MixtureSummary& fit : {endless_fit(control), fit_mixture(x, {}, control)}) {
    CHECK(fit.termination == Termination::max_time);
    CHECK_NOTHROW(fit.mixture.validate());
  }
}

TEST_CASE("control: watching a search changes no bit") {
  const Matrix x = sample(separated("full", 3, 2), 400, 3).values;
  int n_calls = 0;
  Control control = on_threads(2);
  control.on_iteration = [&](const Iteration&) { return ++n_calls < 0; };
  check_close(fit_mixture(x, {}, control).mixture, fit_mixture(x).mixture, 0);
  CHECK(n_calls > 0);
}

TEST_CASE("control: bad values are refused by name") {
  const Matrix x = uniform_matrix(20, 2, 1);
  CHECK_REFUSED(fit_mixture(x, {}, on_threads(-1)), "n_threads");
  CHECK_REFUSED(fit_mixture(x, {}, on_threads(kMaxThreads + 1)), "n_threads");
  Control control;
  control.max_time = kNaN;
  CHECK_REFUSED(fit_mixture(x, {}, control), "max_time");
}

}  // namespace mixscout::tests
