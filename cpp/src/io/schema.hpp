// The names and the nesting of everything in a saved model.
#pragma once

#include "io/node.hpp"
#include "mixscout/saved_model.hpp"

namespace mixscout::io {

void transfer(Node& node, SavedModel& model);

}  // namespace mixscout::io
