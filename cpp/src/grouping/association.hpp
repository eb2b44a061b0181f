// How far several categorical columns agree in telling two groups apart. Levels have no shape that
// components could be patching, so columns that depend on each other are latent classes.
#pragma once

#include "grouping/layout.hpp"

namespace mixscout {

/// The sum over the categorical columns of their mutual information with the two groups, as a share
/// of the groups' entropy. The most telling column is left out, since any one column splits the
/// rows, and each of the others pays its BIC penalty first.
double association(const Layout& layout, const Components& first, const Components& second);

}  // namespace mixscout
