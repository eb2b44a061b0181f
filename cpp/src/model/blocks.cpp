// Mixed columns. The columns of one family make a block, and a component is the product of its
// blocks. Each function hands every block to its own family, as a mixture of those columns alone,
// and joins the answers.
//
// If there are Gaussian columns, Mixture::covariances span all the columns; the others have only
// the variance that their family implies. Moments::averages are those of the blocks, in order.
#include <algorithm>
#include <array>

#include "base/covariance.hpp"
#include "base/require.hpp"
#include "kernels/interface.hpp"
#include "model/family.hpp"

namespace mixscout {
namespace {

/// The families that a column may have. Only the first block has its squares summed.
constexpr std::array kColumnFamilies{Family::gaussian, Family::categorical, Family::poisson,
                                     Family::negative_binomial, Family::exponential};
static_assert(kColumnFamilies.size() <= kernels::kMostBlocks);

struct Block {
  [[nodiscard]] Moments part_of(const Moments& whole) const {
    Moments part{whole.mass, whole.labelled_mass, take(whole.mean, places), {}};
    if (rules.has_covariances(mixture) && whole.scatter.size() > 0) {
      part.scatter = Covariance(whole.scatter).restricted(places);
    }
    if (whole.averages.size() > 0)
      part.averages = whole.averages.segment(first_average, n_averages);
    return part;
  }

  /// Calls body with this block's part of the scales.
  auto with_scales(const ColumnScales& whole, auto&& body) const {
    return body(ColumnScales{take(whole.centre, places), take(whole.scale, places),
                             take(whole.floor, places)});
  }

  const FamilyRules& rules;
  std::vector<Index> places;
  Mixture mixture;
  Index first_average, n_averages;
};

std::vector<Block> blocks_of(const Mixture& whole) {
  std::vector<Block> blocks;
  Index first_average = 0;
  for (const Family family : kColumnFamilies) {
    std::vector<Index> places;
    for (Index a = 0; a < std::ssize(whole.columns); ++a) {
      if (whole.columns[a].family == family) places.push_back(a);
    }
    if (places.empty()) continue;
    Mixture part = restricted(whole, places);
    part.family = family;
    const Index n_averages = rules_of(family).n_averages(part, std::ssize(places));
    blocks.push_back(
        {rules_of(family), std::move(places), std::move(part), first_average, n_averages});
    first_average += n_averages;
  }
  return blocks;
}

/// Copies the blocks' parameters into the whole, whose means have their size.
void join_parameters(const std::vector<Block>& blocks, Mixture& whole) {
  const Index d = whole.n_columns();
  const auto components = Eigen::seqN(0, whole.n_components());
  const std::vector<Matrix>& joint = blocks[0].mixture.covariances;
  whole.covariances.assign(joint.size(), Covariance::zero(form_of(whole.model), d));
  for (const Block& block : blocks) {
    whole.means(components, block.places) = block.mixture.means;
    if (block.mixture.probabilities.size() > 0) whole.probabilities = block.mixture.probabilities;
    if (block.mixture.family == Family::negative_binomial) {
      whole.dispersions.setZero(whole.n_components(), d);
      whole.dispersions(components, block.places) = block.mixture.dispersions;
    }
    for (Index j = 0; j < std::ssize(joint); ++j) {
      assign_columns(whole.covariances[j], block.places, block.rules.covariance(block.mixture, j));
    }
  }
}

/// One entry for each column, from one vector for each block.
Vector by_column(const Mixture& whole, auto&& entries_of) {
  Vector entries(std::ssize(whole.columns));
  for (const Block& block : blocks_of(whole)) entries(block.places) = entries_of(block);
  return entries;
}

Matrix side_by_side(const Mixture& whole, auto&& points_of) {
  Matrix points;
  for (const Block& block : blocks_of(whole)) {
    const Matrix part = points_of(block);
    points.conservativeResize(part.rows(), points.cols() + part.cols());
    points.rightCols(part.cols()) = part;
  }
  return points;
}

Density joint_density(const Mixture& whole, auto&& density_of_block) {
  Density joint;
  for (const Block& block : blocks_of(whole)) {
    Density part = density_of_block(block);
    part.places = block.places;
    if (joint.places.empty()) {
      joint = std::move(part);
    } else {
      joint.offsets += part.offsets;
      joint.further_blocks.push_back(static_cast<BlockDensity&&>(part));
    }
  }
  return joint;
}

void check_columns(const std::vector<Column>& columns, Index n_columns) {
  require(std::ssize(columns) == n_columns, "there are ", n_columns, " columns, but ",
          columns.size(), " are described");
  for (const Column& column : columns) {
    require(std::ranges::count(kColumnFamilies, column.family) == 1,
            "a column must be Gaussian, categorical, Poisson, negative binomial or exponential");
    require(column.family == Family::categorical || column.n_levels == 0,
            "only a categorical column has levels");
  }
}

class Mixed final : public FamilyRules {
 public:
  [[nodiscard]] bool has_covariances(const Mixture& blank) const override {
    return std::ranges::count(blank.columns, Family::gaussian, &Column::family) > 0;
  }

  [[nodiscard]] std::vector<Domain> domains(const Mixture& blank) const override {
    Density density = layout(blank);
    density.centres.resize(0, std::ssize(blank.columns));
    return domains_of(density, std::ssize(blank.columns));
  }

  [[nodiscard]] Index n_parameters(const Mixture& blank, Index k, Index /*d*/) const override {
    Index count = 0;
    for (const Block& block : blocks_of(without_components(blank))) {
      count += block.rules.n_parameters(block.mixture, k, std::ssize(block.places));
    }
    return count;
  }

  void check_options(const MixtureOptions& options, Index n_columns) const override {
    check_columns(options.columns, n_columns);
    require(options.start.means.size() == 0, "means_init cannot start mixed columns");
    for (const Block& block : blocks_of(blank_mixture(options))) {
      MixtureOptions part;
      part.columns = block.mixture.columns;
      block.rules.check_options(part, std::ssize(block.places));
    }
  }

  void validate(const Mixture& mixture) const override {
    const Index d = mixture.n_columns();
    check_columns(mixture.columns, d);
    double n_levels = 0;
    for (const Column& column : mixture.columns) {
      n_levels += std::abs(static_cast<double>(column.n_levels));
    }
    require(static_cast<double>(mixture.probabilities.cols()) == n_levels,
            "the mixture needs a probability for each component and level");
    for (const Matrix& covariance : mixture.covariances) {
      require(Covariance(covariance).has_shape(form_of(mixture.model), d) && covariance.allFinite(),
              "the covariances must be finite, and span all the columns");
    }
    for (const Block& block : blocks_of(mixture)) block.rules.validate(block.mixture);
  }

  [[nodiscard]] Density density(const Mixture& mixture, const Vector& rounding) const override {
    return joint_density(mixture, [&](const Block& block) {
      return block.rules.density(block.mixture,
                                 rounding.size() > 0 ? take(rounding, block.places) : rounding);
    });
  }

  [[nodiscard]] Density layout(const Mixture& blank) const override {
    return joint_density(without_components(blank),
                         [](const Block& block) { return block.rules.layout(block.mixture); });
  }

  [[nodiscard]] Vector log_peaks(const Mixture& mixture,
                                 const Density& /*density*/) const override {
    Vector peaks = mixture.weights.array().max(1e-300).log();
    for (const Block& block : blocks_of(mixture)) {
      peaks += block.rules.log_peaks(block.mixture, block.rules.density(block.mixture, {}));
    }
    return peaks;
  }

  void estimate(std::span<const Moments> moments, const Prior& prior,
                Mixture& mixture) const override {
    std::vector<Block> blocks = blocks_of(mixture);
    for (Block& block : blocks) {
      std::vector<Moments> parts;
      for (const Moments& whole : moments) parts.push_back(block.part_of(whole));
      Prior own = prior;
      own.floor = take(prior.floor, block.places);
      if (!block.rules.has_covariances(block.mixture)) {
        // A caller may have added the floors to the scatters, but a mean must still be positive.
        const Vector none = Vector::Zero(own.floor.size());
        own.floor = (own.floor.array() > 0)
                        .select(own.floor, block.rules.floors(block.mixture, none, none));
      }
      block.rules.estimate(parts, own, block.mixture);
    }
    join_parameters(blocks, mixture);
  }

  void place(Mixture& mixture, Index component, const Moments& moments,
             const Vector& floors) const override {
    std::vector<Block> blocks = blocks_of(mixture);
    for (Block& block : blocks) {
      block.rules.place(block.mixture, component, block.part_of(moments),
                        take(floors, block.places));
    }
    join_parameters(blocks, mixture);
  }

  [[nodiscard]] Vector implied_averages(const Mixture& mixture, Index component) const override {
    return side_by_side(with_components(mixture, {component}),
                        [](const Block& block) {
                          return Matrix(block.rules.implied_averages(block.mixture, 0).transpose());
                        })
        .transpose();
  }

  [[nodiscard]] Vector floors(const Mixture& blank, const Vector& variance_floors,
                              const Vector& least_positive) const override {
    return by_column(blank, [&](const Block& block) {
      return block.rules.floors(block.mixture, take(variance_floors, block.places),
                                take(least_positive, block.places));
    });
  }

  [[nodiscard]] Matrix covariance(const Mixture& mixture, Index component) const override {
    if (!mixture.covariances.empty()) return mixture.covariances[component];
    return by_column(with_components(mixture, {component}), [&](const Block& block) {
      return Vector(block.rules.covariance(block.mixture, 0));
    });
  }

  [[nodiscard]] double own_log_density(const Mixture& mixture,
                                       const Moments& moments) const override {
    double sum = 0;
    for (const Block& block : blocks_of(without_components(mixture))) {
      sum += block.rules.own_log_density(block.mixture, block.part_of(moments));
    }
    return sum;
  }

  [[nodiscard]] Vector outlier_widths(const Mixture& blank,
                                      const ColumnScales& scales) const override {
    return by_column(without_components(blank), [&](const Block& block) {
      return block.with_scales(scales, [&](const ColumnScales& own) {
        return block.rules.outlier_widths(block.mixture, own);
      });
    });
  }

  [[nodiscard]] Matrix embedded(const Mixture& blank, const Matrix& rows,
                                const ColumnScales& scales) const override {
    return side_by_side(without_components(blank), [&](const Block& block) {
      return block.with_scales(scales, [&](const ColumnScales& own) {
        return block.rules.embedded(block.mixture, take_columns(rows, block.places), own);
      });
    });
  }

  [[nodiscard]] Matrix embedded_means(const Mixture& mixture,
                                      const ColumnScales& scales) const override {
    return side_by_side(mixture, [&](const Block& block) {
      return block.with_scales(scales, [&](const ColumnScales& own) {
        return block.rules.embedded_means(block.mixture, own);
      });
    });
  }

  [[nodiscard]] Vector embedded_blurs(const Mixture& blank, Index /*n_columns*/) const override {
    return side_by_side(
               without_components(blank),
               [](const Block& block) {
                 return Matrix(block.rules.embedded_blurs(block.mixture, std::ssize(block.places))
                                   .transpose());
               })
        .transpose();
  }

  [[nodiscard]] Sampler sampler(const Mixture& mixture) const override {
    const auto blocks = std::make_shared<const std::vector<Block>>(blocks_of(mixture));
    std::vector<Sampler> samplers;
    for (const Block& block : *blocks) samplers.push_back(block.rules.sampler(block.mixture));
    return [blocks, samplers](Index j, Random& random, double* row) {
      std::vector<double> part;
      for (std::size_t b = 0; b < samplers.size(); ++b) {
        const std::vector<Index>& places = (*blocks)[b].places;
        part.resize(places.size());
        samplers[b](j, random, part.data());
        for (std::size_t a = 0; a < places.size(); ++a) row[places[a]] = part[a];
      }
    };
  }
};

}  // namespace

const FamilyRules& mixed_rules() {
  static const Mixed rules;
  return rules;
}

}  // namespace mixscout
