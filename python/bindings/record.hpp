// Binds a plain struct from one list of its fields.
#pragma once

#include <pybind11/typing.h>

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "casters.hpp"

namespace mixscout::python {

namespace py = pybind11;

/// An immutable Python class, built from keywords. Each field that is read is a copy, so no array
/// can outlive or alter the struct.
template <class Struct>
class Record : public py::class_<Struct> {
 public:
  Record(py::module_& module, const char* name) : py::class_<Struct>(module, name) {
    this->def(py::init(&build));
    this->def("as_dict", &as_dict, "The fields by name.");
    // Unlike py::pickle, this serves every pickle protocol.
    this->def("__reduce__", [](const Struct& record) -> py::tuple {
      const py::object partial = py::module_::import("functools").attr("partial");
      return py::make_tuple(partial(py::type::of<Struct>(), **as_dict(record)), py::tuple());
    });
  }

  template <class Value>
  Record& field(const char* name, Value Struct::* member) {
    accessors().push_back(
        {.name = name,
         .get = [member](const Struct& record) { return py::cast(Value(record.*member)); },
         .set = [member](Struct& record,
                         py::handle value) { record.*member = value.cast<Value>(); }});
    this->def_property_readonly(name, [member](const Struct& record) { return record.*member; });
    return *this;
  }

  /// Binds `+` from the struct's `+=`.
  Record& addable() {
    this->def(
        "__add__",
        [](Struct sum, const Struct& other) {
          sum += other;
          return sum;
        },
        py::is_operator());
    return *this;
  }

 private:
  struct Accessor {
    std::string name;
    std::function<py::object(const Struct&)> get;
    std::function<void(Struct&, py::handle)> set;
  };

  static std::vector<Accessor>& accessors() {
    static std::vector<Accessor> list;
    return list;
  }

  static py::typing::Dict<py::str, py::object> as_dict(const Struct& record) {
    py::dict values;
    for (const Accessor& field : accessors()) values[field.name.c_str()] = field.get(record);
    return values;
  }

  static Struct build(const py::kwargs& values) {
    Struct record;
    for (const auto& [key, value] : values) {
      const std::string name = py::str(key);
      const auto field = std::ranges::find(accessors(), name, &Accessor::name);
      if (field == accessors().end()) throw py::value_error("there is no field named " + name);
      try {
        field->set(record, value);
      } catch (const py::cast_error&) {
        throw py::value_error("the value of " + name + " has the wrong type or shape");
      }
    }
    return record;
  }
};

}  // namespace mixscout::python
