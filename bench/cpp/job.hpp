// One call to time: name=value options, and files of float64 rows in the working folder.
#pragma once

#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "mixscout/control.hpp"
#include "mixscout/samples.hpp"

namespace bench {

using mixscout::Index;
using mixscout::Matrix;
using mixscout::Samples;

inline Matrix read_matrix(const std::string& file, Index columns) {
  const auto bytes = static_cast<Index>(std::filesystem::file_size(file));
  Matrix values(bytes / Index{sizeof(double)} / columns, columns);
  std::ifstream(file, std::ios::binary).read(reinterpret_cast<char*>(values.data()), bytes);
  return values;
}

class Job {
 public:
  explicit Job(const std::vector<std::string>& arguments) {
    for (const std::string& argument : arguments) {
      const auto equals = argument.find('=');
      options_[argument.substr(0, equals)] = argument.substr(equals + 1);
    }
    training_ = table("training");
    rows_ = table("rows");
    labels_ = read_matrix("labels", 1).cast<std::int64_t>();
  }

  [[nodiscard]] const std::string& text(const std::string& name) const { return options_.at(name); }
  [[nodiscard]] Index number(const std::string& name) const { return std::stol(text(name)); }
  [[nodiscard]] bool is(const std::string& name, const char* value) const {
    return text(name) == value;
  }
  template <class Value>
  [[nodiscard]] Value choice(const std::string& name,
                             const std::map<std::string, Value>& values) const {
    return values.at(text(name));
  }

  [[nodiscard]] Matrix matrix(const std::string& file) const {
    return read_matrix(file, number("columns"));
  }
  [[nodiscard]] Samples rows() const { return view(rows_); }
  [[nodiscard]] Samples training() const {
    Samples samples = view(training_);
    samples.labels = {labels_.data(), static_cast<std::size_t>(labels_.size())};
    return samples;
  }
  [[nodiscard]] mixscout::Control control() const {
    mixscout::Control control;
    control.n_threads = static_cast<int>(number("threads"));
    return control;
  }

 private:
  using FloatRows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using Table = std::variant<Matrix, Eigen::MatrixXd, FloatRows, Eigen::MatrixXf>;

  static Samples view(const Table& table) {
    return std::visit([](const auto& values) { return Samples(values); }, table);
  }

  [[nodiscard]] Table table(const std::string& file) const {
    const Matrix values = matrix(file);
    if (is("dtype", "float32")) {
      return is("layout", "C") ? Table(FloatRows(values.cast<float>()))
                               : Table(Eigen::MatrixXf(values.cast<float>()));
    }
    return is("layout", "C") ? Table(values) : Table(Eigen::MatrixXd(values));
  }

  std::map<std::string, std::string> options_;
  Table training_;
  Table rows_;
  mixscout::Labels labels_;
};

}  // namespace bench
