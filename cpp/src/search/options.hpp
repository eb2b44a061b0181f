// Every constant of the search. n is the weight of the rows at hand, d the number of informative
// columns, and a "penalty" is component_penalty(): the log-likelihood that a component must gain.
#pragma once

#include <limits>

#include "mixscout/types.hpp"

namespace mixscout {

struct SearchOptions {
  /// A round runs a few paths from fresh seeds, and refines the best of their ends.
  struct Rounds {
    /// The search ends after so many rounds in a row that lower the score by less than least_fall.
    Index patience = 2;
    double least_fall = 1;
    /// No further round begins after so many multiply-adds: about a tenth of a second.
    std::int64_t work_budget = 3'000'000'000;
    Index most = std::numeric_limits<Index>::max();
    /// Whether paths that agree end a search of all the rows. On a sample they always do.
    bool trusts_agreement = true;
    /// Round 0 is enough if Statistics::uncertainty is below this times n for each path that
    /// agrees. It is the figure for classes about four deviations apart.
    double clear_uncertainty = 0.02;
    /// Whether paths start from spheres too, which makes the result depend on the columns' units.
    bool starts_from_spheres = false;
    Index n_refined = 2;    ///< In each round but the first, which refines one.
    Index n_finalists = 4;  ///< Remembered, so that they are not refined twice.
    /// On a sample, a round confirms the best fit if it comes within this times n of its score.
    double chance_per_row = 0.005;
    /// On a sample, a fit that trails the best by this times n in score is not refined.
    double hopeless_per_row = 0.05;
    /// A path's end that has more than patch_components more than the best, and still trails by
    /// patched_per_row times n, has spent them on making up for its covariance model.
    Index patch_components = 2;
    double patched_per_row = 0.1;
    /// Two components are the same if their masses differ by less than this share plus half a row,
    /// and their means by less than its root, in deviations.
    double twin_tolerance = 0.01;
  } rounds;

  struct Seeds {
    /// With k unknown. Components with matrices of their own cost more, and so start fewer.
    Index n_simple = 32, n_with_own_matrices = 16;
    /// With k given there are surplus * k + n_spare, which lets every group get one.
    double surplus = 1.5;
    Index n_spare = 4;
    /// A seed needs so many rows, or rows_with_matrix + 2 d to estimate a matrix.
    double rows_each = 12, rows_with_matrix = 10;
    /// From round 2 the number is lowered by a random share up to this, for variety.
    double most_thinning = 0.5;
    int most_lloyd_steps = 100;
    /// A named seeding passes over far rows if they weigh less than this, the least component.
    double most_far_rows = 5;
    Index n_for_book = 20;  ///< The book starts safely above the truth, which is taken to be this.

    /// Enough for each of k groups to get one.
    [[nodiscard]] Index enough_for(Index k) const {
      return static_cast<Index>(surplus * static_cast<double>(k)) + n_spare;
    }
  } seeds;

  struct Paths {
    /// Steps of the chosen algorithm before the first merge. From responsibilities of about 1/k the
    /// classes take longer to drift apart.
    int burn_in = 6, flat_burn_in = 40;
    Index steps_between_merges = 2;
    /// Merging ends two components past the best fit, once the score is this many penalties worse.
    double penalties_past_best = 8;
    /// At most 1 / this of the components merge away at once, so that the estimates stay good.
    Index merge_divisor = 3;
    /// Splitting ends after so many steps with no better fit.
    int most_misses = 2;
    /// EM between splits: at most so many steps, to within split_tolerance times n.
    Index steps_between_splits = 8;
    double split_tolerance = 1e-3;
  } paths;

  /// Split-and-merge EM (Ueda and others, 2000), with births and changes of covariance model.
  struct Moves {
    Index em_steps = 30;  ///< Before a move is judged.
    /// A fall in score below max(least_fall, least_fall_per_row * n) is more likely further
    /// convergence than another optimum. EM runs to a quarter of it.
    double least_fall = 0.2, least_fall_per_row = 1e-4;
    Index n_tries = 3;  ///< Estimates are rough, so several of the best moves of a kind are tried.
    int most_sweeps = 40;
    Index n_neighbours = 4;  ///< That each component may merge with.
    /// In penalties: merges estimated below the first go together; above the second none is tried.
    double sure_merge = 0.5, hopeless_merge = 6;
    /// A split is tried if it gains hopeful_split * (1 - overlap_factor * uncertainty / n)
    /// penalties. Where classes overlap, their neighbours must move before a split shows its worth.
    double hopeful_split = 0.4, overlap_factor = 5;
    /// A merge and a split are tried together if loss < this * gain + one penalty.
    double swap_optimism = 3;
    /// Another model is tried unless it trails by more than its loss in log-likelihood +
    /// model_uncertainty * uncertainty + model_slack, which rows that change class may win back.
    double model_uncertainty = 4, model_slack = 20;
    /// A model that trails by this times n after an E step gets no more steps.
    double hopeless_model_per_row = 0.5;
    /// What a row loses when two equal Gaussians three deviations apart are merged. Pairs that lose
    /// less may be one class, patched to suit a constrained model.
    double overlapping_loss = 0.08;
  } moves;

  struct Splits {
    /// Each cut is tried on rows + rows_per_column * d of the parent's rows, for trial_steps of EM.
    /// The best then gets final_steps on them all.
    Index rows = 384, rows_per_column = 24;
    Index trial_steps = 2, final_steps = 3;
    Index steps_with_gaps = 4;  ///< With gaps even one component takes several steps.
    /// Added to the variances of embedded counts and times, which are about 1/4 and 1.6.
    double embedded_floor = 0.01;
  } splits;

  struct Births {
    /// A component may be born among the least likely 1 / divisor of the rows, within these bounds.
    Index divisor = 16, least_rows = 32, most_rows = 1024;
    /// Seeds are the rows of rank 0, 2, 8, 26, ...: a rare class fills the worst ranks.
    Index rank_factor = 3;
    int steps = 3;
  } births;

  struct Doubling {
    Index least_rows = 1024;  ///< With fewer, the seeds of the paths are enough.
    /// Clumping is measured with so many rows and draws, among so many other rows: first roughly,
    /// and in earnest only if that gives at least rough_clumping.
    Index rough_queries = 48, rough_points = 4096, queries = 768, points = 16384;
    double rough_clumping = 0.56;
    /// So many components that overlap so much (uncertainty over n) get the earnest test at once.
    Index suspect_k = 12;
    double suspect_uncertainty = 0.1;
    /// Nearly four standard errors above 1/2.
    /// Groups six deviations apart on a plane give 0.7 to 0.8.
    double clumping = 0.555;
    /// A column is tested if its rounding is below this share of its variance.
    double most_rounding = 1e-3;
    /// A direction is flat below this excess kurtosis, which is -1.2 for a uniform law.
    double flat_kurtosis = -0.8;
    Index most_columns = 64;  ///< In more, groups that are apart show to the ordinary splits.
    Index em_steps = 4;       ///< After each doubling.
    /// The last seeds are merged down on a sample of so many rows for each.
    Index rows_each = 32;
  } doubling;

  struct FinalRun {
    /// SEM's chain is taken to be stationary after so many steps with no new best. From
    /// responsibilities of about 1/k the classes take longer to drift apart.
    Index patience = 10, flat_patience = 100;
    /// A start is followed by plain steps for so long that SQUAREM is unlikely to change its
    /// optimum.
    Index plain_steps_from_start = 25;
    /// A start that would set aside more than this share of the rows is at fault, and not they.
    double most_set_aside = 0.1;
    /// Runners-up are finished to within this log-likelihood, in at most so many steps. After the
    /// first, they may add this share to the work of the search.
    Index n_runners_up = 5, runner_up_steps = 30;
    double runner_up_tolerance = 0.25, runners_up_work = 0.03;
  } final_run;
};

}  // namespace mixscout
