// What surrounds the model in a file: the format's name and version, a checksum, and Python's part.
#pragma once

#include <functional>
#include <iosfwd>
#include <string>

namespace mixscout::io {

class Node;

/// Transfers the model to or from the node.
using ModelTransfer = std::function<void(Node&)>;

void write_document(std::ostream& file, int version, const ModelTransfer& model,
                    const std::string& python);

/// Returns Python's part. Throws std::invalid_argument, with a message that begins "the file".
std::string read_document(std::istream& file, int version, const ModelTransfer& model);

}  // namespace mixscout::io
