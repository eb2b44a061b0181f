// Fitting a mixture to rows that arrive in chunks, and are seen once.
#pragma once

#include "mixscout/fit.hpp"

namespace mixscout {

/// All that an online fit remembers. To begin one, set `options`; to continue from a batch fit, set
/// `summary` too. Its size does not grow with the rows.
struct MIXSCOUT_EXPORT Stream {
  MixtureOptions options;
  /// The model so far. The history is that of the last chunk, and the selection of the last search.
  MixtureSummary summary;

  // The rest is partial_fit's own.
  Index n_chunks = 0;
  Index n_rows = 0;  ///< Of any weight.
  /// The running moments. Their masses add up to the weight so far; scatters include `floor`.
  Statistics statistics;
  /// The number of rows whose plain average would be as precise as these moments.
  double effective_rows = 0;
  Vector floor;   ///< Added to each variance, or for other families the least mean.
  Survey survey;  ///< The ranges of all chunks, and a random sample of their rows.
  /// The weight so far and the mean log-likelihood, when the sample was last reviewed.
  double reviewed_weight = 0, reviewed_log_likelihood = 0;
  /// By how much the log-likelihood has since fallen short of that: a cumulative sum test.
  double surprise = 0;

  /// Throws std::invalid_argument unless the fields are consistent.
  void validate() const;
};

/// Returns the stream after one more chunk.
///
/// The first chunk is fitted as by fit_mixture. Each later one takes a step of stepwise EM: with m
/// the chunk's weight and N the weight before it, the running statistics move towards the chunk's
/// by the step size m / (N + m), and an M step follows.
///
/// A random sample of at least 8192 rows is kept. Whenever the weight has doubled (sooner at
/// first), or the rows no longer look like the model, the search runs again on the sample. Its
/// result replaces the model if the sample still holds every row, or if it is better by more than
/// overfitting explains; otherwise the covariance model is chosen again from the running
/// statistics. After a batch fit, whose rows are not in the sample, that starts once the chunks
/// have nine tenths of the weight.
MIXSCOUT_EXPORT Stream partial_fit(Stream stream, const Samples& chunk,
                                   const Control& control = {});

}  // namespace mixscout
