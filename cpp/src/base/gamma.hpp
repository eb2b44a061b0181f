// The log of the gamma function and its first two derivatives, for positive arguments. Unlike
// std::lgamma they may be called from several threads.
#pragma once

namespace mixscout {

double log_gamma(double x);
double digamma(double x);
double trigamma(double x);

}  // namespace mixscout
