#include "em/problem.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/require.hpp"
#include "base/spread.hpp"
#include "em/maximise.hpp"
#include "engine/access.hpp"
#include "model/mixture_density.hpp"

namespace mixscout {
namespace {

/// Soft masses fall a little short of whole rows.
constexpr double kMassSlack = 0.25;

bool is_last_of_class(const Labels& classes, Index j) {
  return classes.size() > 0 && classes[j] != kNoLabel &&
         (classes.array() == classes[j]).count() == 1;
}

/// The parameters of shape and orientation that each component has to itself.
double own_shape_parameters(const Mixture& mixture) {
  if (mixture.family != Family::gaussian) return 0;
  const CovarianceModel model{Constraint::equal, mixture.model.shape, mixture.model.orientation};
  return static_cast<double>(model.n_parameters(2, mixture.n_columns()) -
                             model.n_parameters(1, mixture.n_columns()));
}

std::int64_t work_of(const PassRequest& request, Index n_rows) {
  const Index k = request.density.centres.rows();
  const Index d = request.density.centres.cols();
  const Index terms = request.order == MomentOrder::full ? d * d : 4 * d;
  // The M step and the factorisations cost about as much as a few hundred rows.
  return (n_rows + 300) * (k + 1) * (terms + 40);
}

}  // namespace

double criterion_value(Criterion criterion, double log_likelihood, double uncertainty,
                       Index n_parameters, double n_rows) {
  require(n_rows > 0, "a criterion needs rows of positive weight");
  const double per_parameter = criterion == Criterion::aic ? 2 : std::log(n_rows);
  return (-2 * log_likelihood) + (per_parameter * static_cast<double>(n_parameters)) +
         (criterion == Criterion::icl ? 2 * uncertainty : 0);
}

// A row is set aside only if it is far from every component, and far too on the scale of the whole
// data. The second limit is the same for all models, so their likelihoods can be compared.
OutlierRule outlier_rule(const Setting& setting, const Density& density) {
  const Profile& profile = setting.profile();
  Vector widths = std::sqrt(2 * std::numbers::pi) * profile.scale;
  if (density.family == Family::poisson) widths.array() += 1;
  if (density.family == Family::exponential) widths = widths.cwiseMax(setting.regulariser.floor);
  OutlierRule rule{0, widths.array().log()};
  const double radius = std::sqrt(static_cast<double>(profile.d())) + 9;
  const double lowest_peak = setting.rules().log_peaks(density).minCoeff();
  rule.log_density = std::min(-rule.log_widths.sum(), lowest_peak) - (0.5 * radius * radius);
  return rule;
}

void remove_components(Fit& fit, const std::vector<Index>& removed) {
  std::vector<Moments>& components = fit.statistics.components;
  std::vector<Index> kept = first_indices(std::ssize(components));
  for (auto j = removed.rbegin(); j != removed.rend(); ++j) {
    kept.erase(kept.begin() + *j);
    components.erase(components.begin() + *j);
  }
  if (fit.k() > 0) {
    fit.mixture = with_components(fit.mixture, kept);
  } else if (fit.mixture.classes.size() > 0) {
    fit.mixture.classes = Labels(fit.mixture.classes(kept));
  }
}

Problem::Problem(const Setting& setting, const Table& table, Runtime& runtime)
    : setting_(setting),
      runtime_(runtime),
      data_(table.samples()),
      table_(&table),
      n_rows_(table.weights.sum()) {}

Problem::Problem(const Setting& setting, const Data& data, Runtime& runtime)
    : setting_(setting),
      runtime_(runtime),
      data_(data),
      n_rows_(setting.prepared.survey.weight * weight_scale_of(setting.prepared.survey)) {}

Problem::Problem(const Problem& whole, const Table& members)
    : Problem(whole.setting_, members, whole.runtime_) {
  is_local_ = true;
  work_ = whole.work_;
}

PassRequest Problem::blank_request() const {
  PassRequest request;
  request.expect_missing = setting_.profile().has_missing;
  if (table_ == nullptr) request.weight_scale = weight_scale_of(setting_.prepared.survey);
  // A search only ranks models, so it can skip more rows than a final run.
  if (!setting_.follows_start()) request.negligible = 1e-9;
  return request;
}

PassRequest Problem::request(const Mixture& mixture, Assignment assignment) const {
  PassRequest request = blank_request();
  request.assignment = assignment;
  request.order = setting_.rules().order(mixture.model);
  Density& density = request.density;
  density =
      density_of(mixture, setting_.regulariser.automatic ? setting_.regulariser.floor : Vector());
  if (setting_.sets_aside && !is_local_) {
    OutlierRule rule = outlier_rule(setting_, density);
    density.background = Background::outliers;
    density.background_log_density = rule.log_density;
    density.log_widths = std::move(rule.log_widths);
  }
  if (table_ == nullptr) {
    density.columns = setting_.profile().columns_if_some();
    density.allows_float32 = setting_.rules().allows_float32(mixture, density);
  }
  return request;
}

Statistics Problem::ask(const PassRequest& request, const kernels::Outputs& outputs) const {
  return ask(data_, request, outputs);
}

Statistics Problem::ask(const Data& data, const PassRequest& request,
                        const kernels::Outputs& outputs) const {
  if (table_ == nullptr) return mixscout::ask(data, request, runtime_);
  *work_ += work_of(request, table_->rows());
  return run_pass(data.samples, request, runtime_, outputs);
}

Statistics Problem::draw(const Data& data, const Mixture& mixture, PassRequest request,
                         bool size_rule) const {
  Statistics statistics = ask(data, request, {});
  if (size_rule) request.removed = undersized(mixture, statistics, 1);
  return request.removed.empty() ? statistics : ask(data, request, {});
}

void Problem::expect(Fit& fit, Assignment assignment, std::uint64_t key, bool size_rule) const {
  PassRequest pass = request(fit.mixture, assignment);
  pass.draw_key = key;
  Statistics& statistics = fit.statistics;
  statistics = draw(data_, fit.mixture, std::move(pass), size_rule);
  if (setting_.proportions_from_unlabelled && !is_local_) {
    statistics.log_likelihood -= label_log_likelihood(statistics, fit.mixture);
  }
  judge(fit);
}

void Problem::judge(Fit& fit) const {
  const Statistics& statistics = fit.statistics;
  fit.score = criterion_value(setting_.options.criterion, statistics.log_likelihood,
                              statistics.uncertainty, 0, n_rows_) +
              (price_of_parameter() *
               (static_cast<double>(fit.mixture.n_parameters()) - parameters_saved(fit.mixture)));
  fit.is_sound = is_sound(fit);
}

double Problem::price_of_parameter() const {
  return criterion_value(setting_.options.criterion, 0, 0, 1, std::max(n_rows_, 2.0));
}

// A shape that is only partly a component's own counts as that part of its parameters.
double Problem::parameters_saved(const Mixture& mixture) const {
  const std::optional<Pooling>& pooling = setting_.regulariser.pooling;
  if (!pooling) return 0;
  const Index d = mixture.n_columns();
  double borrowed = 0;
  for (const double weight : mixture.weights)
    borrowed += 1 - pooling->own_share(mixture.model, weight * n_rows_, d);
  const auto k = static_cast<double>(mixture.n_components());
  return borrowed * (k - 1) / k * own_shape_parameters(mixture) - (k * pooling->surcharge);
}

bool Problem::is_sound(const Fit& fit) const {
  if (!std::isfinite(fit.score)) return false;
  if (!is_local_ && !undersized(fit.mixture, fit.statistics, 1).empty()) return false;
  if (setting_.options.reg_covar.value_or(1) > 0) return true;
  // With no floor, tied values can shrink a large component to nothing.
  const Vector least = 1e-10 * diagonal_of(pooled_covariance(fit.mixture))
                                   .cwiseMax(1e-12 * setting_.profile().scale.cwiseAbs2());
  return std::ranges::all_of(fit.mixture.covariances, [&](const Matrix& covariance) {
    return (diagonal_of(cholesky(covariance)).array().square() > least.array()).all();
  });
}

void Problem::maximise(const Statistics& statistics, Mixture& mixture, double least_mass) const {
  mixscout::maximise(statistics, setting_.regulariser, mixture, least_mass);
  if (setting_.proportions_from_unlabelled && !is_local_)
    take_proportions_from_unlabelled(statistics, mixture);
}

Statistics Problem::starting_statistics(const Mixture& blank, Index k, const Labels& labels,
                                        const Vector& pivot,
                                        std::optional<std::uint64_t> draw_key) const {
  Data data = data_;
  if (labels.size() > 0) data.samples.start_labels = {labels.data(), labels.data() + labels.size()};
  PassRequest request = blank_request();
  request.assignment = draw_key ? Assignment::drawn : Assignment::soft;
  request.draw_key = draw_key.value_or(0);
  Density& density = request.density;
  density.form = DensityForm::given;
  density.family = blank.family;
  density.classes = blank.classes;
  density.offsets = Vector::Zero(k);
  density.centres =
      (pivot.size() > 0 ? pivot : setting_.profile().centre).transpose().replicate(k, 1);
  if (table_ == nullptr) density.columns = setting_.profile().columns_if_some();
  if (pivot.size() == 0) {
    request.order = MomentOrder::means;
    const Statistics rough = ask(data, request, {});
    for (Index j = 0; j < k; ++j) density.centres.row(j) = rough.components[j].mean;
  }
  request.order = setting_.rules().order(blank.model);
  Statistics statistics = draw(data, blank, std::move(request),
                               draw_key && setting_.options.criterion == Criterion::none);
  if (blank.noise) statistics.background_mass = 0.1 * n_rows_;
  return statistics;
}

std::vector<Index> Problem::undersized(const Mixture& mixture, const Statistics& statistics,
                                       Index least_k) const {
  const std::vector<Moments>& components = statistics.components;
  const bool is_books_rule = setting_.options.criterion == Criterion::none;
  const double least =
      setting_.min_size(mixture.model, n_rows_) - (is_books_rule ? 1e-9 : kMassSlack);
  std::vector<Index> small;
  for (Index j = 0; j < std::ssize(components); ++j) {
    if (components[j].mass < least) small.push_back(j);
  }
  // The smallest go first, so that the largest is what remains if all are too small.
  std::ranges::stable_sort(small, {}, [&](Index j) { return std::pair(components[j].mass, -j); });
  std::vector<Index> removed;
  Labels classes = mixture.classes;
  for (const Index j : small) {
    if (std::ssize(components) - std::ssize(removed) <= least_k) break;
    if (is_last_of_class(classes, j)) continue;
    if (classes.size() > 0) classes[j] = kNoLabel;
    removed.push_back(j);
  }
  std::ranges::sort(removed);
  return removed;
}

double Problem::price_of_component(const Mixture& mixture) const {
  const Index d = mixture.n_columns();
  const bool has_volume =
      mixture.family == Family::gaussian && mixture.model.volume == Constraint::variable;
  const double mass = n_rows_ / static_cast<double>(mixture.n_components() + 1);
  const std::optional<Pooling>& pooling = setting_.regulariser.pooling;
  const double share = pooling ? pooling->own_share(mixture.model, mass, d) : 1;
  return 0.5 * price_of_parameter() *
         ((pooling ? pooling->surcharge : 0) +
          static_cast<double>(d + (has_volume ? 1 : 0) + (mixture.equal_weights ? 0 : 1)) +
          (share * own_shape_parameters(mixture)));
}

}  // namespace mixscout
