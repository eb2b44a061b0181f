// The whole public interface.
#pragma once

#include "mixscout/classifier.hpp"
#include "mixscout/clustering.hpp"
#include "mixscout/config.hpp"
#include "mixscout/fit.hpp"
#include "mixscout/limits.hpp"
#include "mixscout/predictor.hpp"
