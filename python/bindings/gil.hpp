// Leaving and entering Python, in a way that lets it exit while a daemon thread is in the core.
//
// Before 3.14, Python ends a thread that wants the GIL during its exit by unwinding the stack. The
// destructors on the way would use Python without the GIL, and abort. Here such a thread sleeps
// until the process ends, as it does from 3.14 on.
#pragma once

#include <pybind11/pybind11.h>

#include <chrono>
#include <thread>

namespace mixscout::python {

namespace py = pybind11;

/// Whether this is the thread that runs Python's exit, which may still call the core from __del__.
inline thread_local bool runs_exit = false;

/// Must be the innermost object around any call that may wait for the GIL.
class SleepAtExit {
 public:
  SleepAtExit() { sleep_if_exiting(); }
  ~SleepAtExit() { sleep_if_exiting(); }
  SleepAtExit(const SleepAtExit&) = delete;
  SleepAtExit& operator=(const SleepAtExit&) = delete;

 private:
  static void sleep_if_exiting() {
    while (Py_IsInitialized() == 0 && !runs_exit)
      std::this_thread::sleep_for(std::chrono::hours(1));
  }
};

class GilReleased {
 public:
  GilReleased() {
    runs_exit = Py_IsInitialized() == 0;
    state_ = PyEval_SaveThread();
  }
  ~GilReleased() { restore(state_); }
  GilReleased(const GilReleased&) = delete;
  GilReleased& operator=(const GilReleased&) = delete;

 private:
  /// A function of its own: unwinding aborts at a destructor's frame, before it would reach the
  /// guard.
  [[gnu::noinline]] static void restore(PyThreadState* state) {
    const SleepAtExit guard;
    PyEval_RestoreThread(state);
  }

  PyThreadState* state_;
};

class GilHeld {
 public:
  GilHeld() {
    const SleepAtExit guard;
    state_ = PyGILState_Ensure();
  }
  ~GilHeld() { PyGILState_Release(state_); }
  GilHeld(const GilHeld&) = delete;
  GilHeld& operator=(const GilHeld&) = delete;

 private:
  PyGILState_STATE state_;
};

/// Calls a Python function with copies of the arguments. The caller holds the GIL.
py::object call_python(const py::object& function, const auto&... arguments) {
  const py::tuple packed = py::make_tuple<py::return_value_policy::copy>(arguments...);
  const SleepAtExit guard;
  PyObject* result = PyObject_CallObject(function.ptr(), packed.ptr());
  if (result == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

}  // namespace mixscout::python
