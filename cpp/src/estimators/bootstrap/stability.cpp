#include <algorithm>

#include "base/indexing.hpp"
#include "base/require.hpp"
#include "estimators/bootstrap/resampling.hpp"
#include "model/components.hpp"

namespace mixscout {
namespace {

using namespace resampling;

/// A draw can lack what a fit needs, such as any value of a column with many gaps.
constexpr int kMostDraws = 20;

/// A fit's labels for all the rows.
struct Division {
  Labels labels;
  Index n_groups = 0;
  Matrix centres = {};
};

Division division_of(const Mixture& mixture, const Grouping& grouping, const Samples& rows,
                     const Control& control) {
  return {Predictor(mixture, grouping).predict(rows, control),
          grouping.groups.size() > 0 ? grouping.groups.maxCoeff() + 1 : mixture.n_components()};
}

Division division_of(const MixtureSummary& fit, const Samples& rows, const Control& control) {
  return division_of(fit.mixture, {}, rows, control);
}

Division division_of(const ClusteringSummary& fit, const Samples& rows, const Control& control) {
  return division_of(fit.mixture.mixture, fit.grouping, rows, control);
}

Division division_of(const SequentialSummary& fit, const Samples& rows, const Control& control) {
  return division_of(fit.mixture, fit.grouping, rows, control);
}

Division division_of(const ClassifierSummary& fit, const Samples& rows, const Control& control) {
  return {Classifier(fit).predict(rows, control), fit.n_known_classes + fit.n_new_classes};
}

Division division_of(const KMeansSummary& fit, const Samples& rows, const Control& control) {
  return {KMeansPredictor(fit.model).predict(rows, control), fit.model.centres.rows(),
          fit.model.centres};
}

/// The weight that two groups share over the weight of their union; 0 if both are empty.
Matrix jaccard_indices(const Division& a, const Division& b, const Vector& weights) {
  // The noise is row and column 0.
  Matrix shared = Matrix::Zero(a.n_groups + 1, b.n_groups + 1);
  for (Index row = 0; row < weights.size(); ++row)
    shared(a.labels[row] + 1, b.labels[row] + 1) += weights[row];
  const Vector in_a = shared.rowwise().sum(), in_b = shared.colwise().sum();
  return Matrix::NullaryExpr(a.n_groups, b.n_groups, [&](Index i, Index j) {
    const double both = shared(i + 1, j + 1);
    return both > 0 ? std::min(1.0, both / (in_a[i + 1] + in_b[j + 1] - both)) : 0;
  });
}

/// `refit` takes a table, a seed and a control, and returns a fit of the same type.
template <class Summary, class Refitter>
Stability stability_of(const Population& population, const Summary& fit,
                       const BootstrapOptions& bootstrap, const Control& control,
                       const Refitter& refit) {
  // Labelled rows would keep their labels, and agree whatever the refit.
  const Samples rows(population.table().values);
  const Division own = division_of(fit, rows, control);
  check_count(bootstrap, own.n_groups + own.centres.size());
  const Index n = bootstrap.n_resamples;
  Stability result{Matrix(n, own.n_groups), Labels(n),
                   std::vector<Matrix>(own.centres.size() > 0 ? n : 0)};
  for_each_resample(bootstrap, control, [&](Index index, Random& random, const Control& alone) {
    Division other;
    for (int draw = 1; other.n_groups == 0; ++draw) {
      try {
        const Table table = population.subsample(random);
        other = division_of(refit(table, random.key(), alone), rows, alone);
      } catch (const std::invalid_argument& error) {
        require(draw < kMostDraws,
                "the model cannot be fitted to a resample, which holds 63% of the rows: ",
                error.what());
      }
    }
    const Matrix indices = jaccard_indices(own, other, population.table().weights);
    result.overlaps.row(index) = indices.rowwise().maxCoeff();
    result.n_groups[index] = other.n_groups;
    if (result.centres.empty()) return;
    require(other.n_groups == own.n_groups, "n_clusters is no longer that of the fit");
    // An estimate from a share f of the rows varies (1 - f) / f as much about that from them all as
    // that one does about the truth.
    const double stretch = std::sqrt(kKeptShare / (1 - kKeptShare));
    result.centres[index] =
        own.centres + (stretch * (take_rows(other.centres, matched(indices)) - own.centres));
  });
  return result;
}

MixtureOptions for_subsample(MixtureOptions options, std::uint64_t seed) {
  options.seed = seed;
  if (options.min_component_size) *options.min_component_size *= kKeptShare;
  // Starting labels belong to the rows as they were given, and an earlier fit has seen them all.
  if (options.seeding == Seeding::given) options.seeding = Seeding::automatic;
  if (options.start.mixture && options.fixed.empty()) options.start = {};
  return options;
}

/// The table with each row as often as its weight says.
Table with_repeats(const Table& table) {
  std::vector<Index> rows;
  for (Index row = 0; row < table.rows(); ++row)
    rows.insert(rows.end(), std::max(1L, std::lround(table.weights[row])), row);
  Table repeated = table.subset(rows);
  repeated.weights.setOnes();
  return repeated;
}

Population labelled_population(const Samples& samples, SurveyRequest request,
                               const Control& control) {
  require(std::ssize(samples.labels) == samples.rows, "a classifier's refits need its labels");
  return {samples, std::move(request), true, control};
}

}  // namespace

Stability stability(const Samples& samples, const MixtureSummary& fit,
                    const MixtureOptions& options, const BootstrapOptions& bootstrap,
                    const Control& control) {
  return stability_of({samples, survey_request(fit.mixture), false, control}, fit, bootstrap,
                      control, [&](const Table& table, std::uint64_t seed, const Control& alone) {
                        return fit_mixture(table.samples(), for_subsample(options, seed), alone);
                      });
}

Stability stability(const Samples& samples, const ClusteringSummary& fit,
                    const ClusteringOptions& options, const BootstrapOptions& bootstrap,
                    const Control& control) {
  return stability_of({samples, survey_request(fit.mixture.mixture), false, control}, fit,
                      bootstrap, control,
                      [&](const Table& table, std::uint64_t seed, const Control& alone) {
                        ClusteringOptions own = options;
                        own.mixture = for_subsample(options.mixture, seed);
                        if (own.min_cluster_size) *own.min_cluster_size *= kKeptShare;
                        return fit_clustering(table.samples(), own, alone);
                      });
}

Stability stability(const Samples& samples, const ClassifierSummary& fit,
                    const ClassifierOptions& options, const BootstrapOptions& bootstrap,
                    const Control& control) {
  return stability_of(labelled_population(samples, survey_request(fit.mixture.mixture), control),
                      fit, bootstrap, control,
                      [&](const Table& table, std::uint64_t seed, const Control& alone) {
                        ClassifierOptions own = options;
                        own.mixture = for_subsample(options.mixture, seed);
                        return fit_classifier(table.samples(), own, alone);
                      });
}

Stability stability(const Samples& samples, const SequentialSummary& fit,
                    const SequentialOptions& options, const BootstrapOptions& bootstrap,
                    const Control& control) {
  require(samples.weights.empty(), "the sequential classifier takes no weights");
  return stability_of(labelled_population(samples, {}, control), fit, bootstrap, control,
                      [&](const Table& table, std::uint64_t seed, const Control& alone) {
                        SequentialOptions own = options;
                        own.seed = seed;
                        return fit_sequential(with_repeats(table).samples(), own, alone);
                      });
}

Stability stability(const Samples& samples, const KMeansSummary& fit, const KMeansOptions& options,
                    const BootstrapOptions& bootstrap, const Control& control) {
  return stability_of({samples, {.allow_missing = false}, false, control}, fit, bootstrap, control,
                      [&](const Table& table, std::uint64_t seed, const Control& alone) {
                        KMeansOptions own = options;
                        own.seed = seed;
                        return fit_kmeans(table.samples(), own, alone);
                      });
}

}  // namespace mixscout
