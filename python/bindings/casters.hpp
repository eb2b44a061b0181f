// How the library's small types cross into Python: choices as strings, and Data from either kind.
#pragma once

#include <pybind11/eigen.h>
#include <pybind11/functional.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "mixscout/classifier.hpp"
#include "mixscout/fit.hpp"

namespace mixscout::python {

/// The names of an enumeration's values, in the order of their declaration.
template <class Enum>
inline constexpr std::array<const char*, 0> kNames{};

template <>
inline constexpr std::array kNames<Algorithm>{"sem", "em", "cem"};
template <>
inline constexpr std::array kNames<Criterion>{"bic", "icl", "aic", "none"};
template <>
inline constexpr std::array kNames<Family>{
    "gaussian", "poisson", "exponential", "student", "negative_binomial", "categorical", "mixed"};
template <>
inline constexpr std::array kNames<Proportions>{"auto", "unlabelled", "all"};
template <>
inline constexpr std::array kNames<Seeding>{"auto",   "uniform",          "kmeans", "k-means++",
                                            "random", "random_from_data", "given"};
template <>
inline constexpr std::array kNames<Stage>{"search", "sem", "em", "cem"};
template <>
inline constexpr std::array kNames<Termination>{"converged", "max_iter", "max_time", "callback",
                                                "degenerate"};
template <>
inline constexpr std::array kNames<Values>{"real", "times", "counts", "levels"};

template <class Enum>
concept Named = !kNames<Enum>.empty();

}  // namespace mixscout::python

namespace pybind11::detail {

template <mixscout::python::Named Enum>
struct type_caster_enum_type_enabled<Enum> : std::false_type {};

template <mixscout::python::Named Enum>
class type_caster<Enum> {
 public:
  PYBIND11_TYPE_CASTER(Enum, const_name("str"));

  bool load(handle source, bool /*convert*/) {
    if (!isinstance<str>(source)) return false;
    const auto& names = mixscout::python::kNames<Enum>;
    const auto found = std::find(names.begin(), names.end(), source.cast<std::string>());
    value = static_cast<Enum>(found - names.begin());
    return found != names.end();
  }

  static handle cast(Enum source, return_value_policy /*policy*/, handle /*parent*/) {
    return str(mixscout::python::kNames<Enum>.at(static_cast<std::size_t>(source))).release();
  }
};

template <>
class type_caster<mixscout::CovarianceModel> {
 public:
  PYBIND11_TYPE_CASTER(mixscout::CovarianceModel, const_name("str"));

  bool load(handle source, bool /*convert*/) {
    if (!isinstance<str>(source)) return false;
    value = mixscout::CovarianceModel::parse(source.cast<std::string>());
    return true;
  }

  static handle cast(const mixscout::CovarianceModel& source, return_value_policy /*policy*/,
                     handle /*parent*/) {
    return str(source.code()).release();
  }
};

template <>
class type_caster<mixscout::Data> {
 public:
  static constexpr auto name =
      make_caster<mixscout::Samples>::name | make_caster<mixscout::DataSource>::name;
  template <class>
  using cast_op_type = const mixscout::Data&;

  bool load(handle source, bool /*convert*/) {
    if (isinstance<mixscout::Samples>(source)) {
      data_ = source.cast<const mixscout::Samples&>();
    } else if (isinstance<mixscout::DataSource>(source)) {
      data_ = source.cast<const mixscout::DataSource&>();
    } else {
      return false;
    }
    return true;
  }

  explicit operator const mixscout::Data&() const { return data_; }

 private:
  mixscout::Data data_{mixscout::Samples{}};
};

}  // namespace pybind11::detail
