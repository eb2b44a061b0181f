#include "io/document.hpp"

#include <bit>
#include <nlohmann/json.hpp>

#include "base/require.hpp"
#include "io/node.hpp"
#include "mixscout/config.hpp"

namespace mixscout::io {
namespace {

using nlohmann::json;

constexpr std::string_view kFormat = "mixscout";
/// Far more than any model has, and far less than would overflow the stack.
constexpr int kMostLevels = 64;

/// 64-bit FNV-1a of the values, with keys in sorted order. Reformatting a file does not change it.
class Checksum {
 public:
  void add_value(const json& value, int level = 0) {
    require(level < kMostLevels, "it is nested too deeply");
    if (value.is_string()) {
      add_text(value.get_ref<const std::string&>());
    } else if (value.is_structured()) {
      add_word(value.is_object() ? '{' : '[', value.size());
      for (auto item = value.begin(); item != value.end(); ++item) {
        if (value.is_object()) add_text(item.key());
        add_value(*item, level + 1);
      }
    } else if (value.is_number_float()) {
      add_word('.', std::bit_cast<std::uint64_t>(value.get<double>()));
    } else if (value.is_number()) {
      add_word('0', value.get<std::uint64_t>());
    } else {
      add_word('?', value.is_null() ? 2 : static_cast<int>(value.get<bool>()));
    }
  }

  [[nodiscard]] std::string hex() const { return join(std::hex, hash_); }

 private:
  void add_byte(std::uint8_t byte) { hash_ = (hash_ ^ byte) * 0x100000001b3; }

  void add_word(char type, std::uint64_t word) {
    add_byte(type);
    for (int shift = 0; shift < 64; shift += 8) add_byte(word >> shift);
  }

  void add_text(const std::string& text) {
    add_word('"', text.size());
    for (const char letter : text) add_byte(letter);
  }

  std::uint64_t hash_ = 0xcbf29ce484222325;
};

std::string checksum(const json& model, const json& python) {
  Checksum sum;
  sum.add_value(model);
  sum.add_value(python);
  return sum.hex();
}

void check_version(json& document, int version) {
  require(document.is_object() && document["format"] == kFormat,
          "the file is not a model file of mixscout");
  const json& found = document["version"];
  require(found.is_number_unsigned() && found != 0, "the file is inconsistent: it has no version");
  const auto number = found.get<std::uint64_t>();
  require(std::cmp_less_equal(number, version), "the file has version ", number,
          " of the format, which is newer than the version ", version, " that mixscout ",
          mixscout::version(), " reads. Upgrade mixscout.");
  require(std::cmp_equal(number, version), "the file has version ", number,
          " of the format, which only Python reads. Load it there, and save it again.");
}

}  // namespace

void write_document(std::ostream& file, int version, const ModelTransfer& model,
                    const std::string& python) {
  json fields;
  Node node(fields, Node::Direction::writing, "model");
  model(node);
  try {
    const json extra = python.empty() ? json() : json::parse(python);
    // Line by line, so that the head of a file says what it is.
    file << R"({"format": ")" << kFormat << R"(", "version": )" << std::to_string(version)
         << R"(, "written_by": ")" << mixscout::version() << R"(", "checksum": ")"
         << checksum(fields, extra) << "\",\n\"model\": " << fields.dump(-1, ' ', true)
         << ",\n\"python\": " << extra.dump(-1, ' ', true) << "}\n"
         << std::flush;
  } catch (const json::exception& error) {
    throw std::invalid_argument(join("the model's text cannot be saved: ", error.what()));
  }
  if (!file) throw std::ios_base::failure("the model could not be written");
}

std::string read_document(std::istream& file, int version, const ModelTransfer& model) {
  require(file.good(), "the file cannot be read");
  json document;
  try {
    document = json::parse(file);
  } catch (const json::exception& error) {
    // The library's message goes on to quote the file, which need not be text.
    const std::string_view message = error.what();
    throw std::invalid_argument(join("the file is truncated, or is not valid JSON: ",
                                     message.substr(0, message.find("; last read"))));
  }
  check_version(document, version);
  try {
    const json& python = document["python"];
    const std::string sum = checksum(document["model"], python);
    require(!document.contains("checksum") || document["checksum"] == sum,
            "it was damaged or edited, so its checksum does not match");
    Node node(document["model"], Node::Direction::reading, "model");
    model(node);
    node.require_all_read();
    return python.is_null() ? "" : python.dump();
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(join("the file is inconsistent: ", error.what()));
  }
}

}  // namespace mixscout::io
