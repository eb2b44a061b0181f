// The whole public interface.
#pragma once

#include "mixscout/bootstrap.hpp"
#include "mixscout/classifier.hpp"
#include "mixscout/clustering.hpp"
#include "mixscout/config.hpp"
#include "mixscout/fit.hpp"
#include "mixscout/kmeans.hpp"
#include "mixscout/limits.hpp"
#include "mixscout/online.hpp"
#include "mixscout/predictor.hpp"
#include "mixscout/saved_model.hpp"
#include "mixscout/sequential.hpp"
