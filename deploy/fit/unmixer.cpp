#include "deploy/fit/unmixer.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <numeric>

#include "deploy/core/error.h"
#include "deploy/core/status.h"
#include "deploy/fit/non_negative.h"

namespace annflim {
namespace {

constexpr int kMostTerms = kPatterns.size() + 1;
constexpr int kMostScoringSteps = 40;
/// The squared length of a last step, in sigmas.
constexpr double kConverged = 1e-3;
/// Photons. An empty bin of a pattern must not make a photon there impossible.
constexpr double kLeastInBin = 0.5;

using TermVector = Eigen::Matrix<double, Eigen::Dynamic, 1, 0, kMostTerms>;
using TermMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, kMostTerms, kMostTerms>;
using Bins = Eigen::Map<Eigen::ArrayXf>;

/// From the normal equations, whose Cholesky factor stands for the shapes.
TermVector non_negative_solution(const TermMatrix& normal, const TermVector& right, Scratch scratch) {
  const Eigen::LLT<TermMatrix> factors(normal);
  TermVector solution = factors.solve(right);
  if (solution.minCoeff() >= 0) return solution;
  const TermMatrix columns = factors.matrixU();
  TermVector target = factors.matrixL().solve(right);
  const auto terms = static_cast<size_t>(right.size());
  solve_non_negative({columns.data(), terms * terms}, {target.data(), terms}, {solution.data(), terms}, 1e-9, scratch);
  return solution;
}

}  // namespace

class Unmixer::Mixture {
 public:
  struct Solution {
    TermVector photons;
    TermMatrix covariance;
    bool has_converged;
  };

  Mixture(const Instrument& instrument, const Patterns& patterns, const Blank& blank)
      : window(instrument.window),
        species(patterns.decays.size()),
        fits_background(!patterns.background.fixed()),
        bins_(static_cast<Eigen::Index>(window.size())),
        fixed_background_(fits_background ? 0 : patterns.background.low),
        shapes_(Eigen::ArrayXXf::Constant(bins_, static_cast<Eigen::Index>(species + (fits_background ? 1 : 0)),
                                          1 / static_cast<float>(bins_))),
        blank_(bins_),
        is_counted_(Eigen::ArrayXd::Map(instrument.response().coverage().data(), bins_).cast<float>()) {
    for (Eigen::Index bin = 0; bin < bins_; ++bin) blank_[bin] = static_cast<float>(blank.at(bin));
    for (Eigen::Index k = 0; k < static_cast<Eigen::Index>(species); ++k) {
      const Eigen::Map<const Eigen::ArrayXd> counts(&patterns.decays[k][window.begin], bins_);
      // A pattern may have been normalised.
      const Eigen::ArrayXd lit = counts.max(std::min(kLeastInBin, 1e-4 * counts.maxCoeff()));
      shapes_.col(k) =
          ((1 - fixed_background_) * lit / lit.sum() + fixed_background_ / static_cast<double>(bins_)).cast<float>();
    }
    require_distinct();
  }

  size_t scratch_bytes() const {
    return 3 * Scratch::bytes_for<float>(window.size()) + non_negative_scratch_bytes(kMostTerms, kMostTerms);
  }

  /// Fisher scoring, which for a linear model is iteratively reweighted least squares.
  template <class Sample>
  Solution solve(const Sample* all_bins, Scratch scratch) const {
    Bins excess(scratch.take<float>(window.size()), bins_);
    Bins weights(scratch.take<float>(window.size()), bins_);
    Bins weighted(scratch.take<float>(window.size()), bins_);
    for (Eigen::Index bin = 0; bin < bins_; ++bin)
      excess[bin] = static_cast<float>(all_bins[window.begin + bin]) - blank_[bin];
    const Eigen::Index terms = shapes_.cols();
    Solution solution{TermVector::Constant(terms, std::max(excess.sum(), 1.0F) / static_cast<double>(terms))};
    TermMatrix normal(terms, terms);
    TermVector right(terms);
    for (int step = 0; step < kMostScoringSteps && !solution.has_converged; ++step) {
      expect(solution.photons, weights);
      weights = is_counted_ / weights.max(1e-12F);
      for (Eigen::Index k = 0; k < terms; ++k) {
        weighted = weights * shapes_.col(k);
        right[k] = (weighted * excess).sum();
        for (Eigen::Index other = 0; other <= k; ++other)
          normal(k, other) = normal(other, k) = (weighted * shapes_.col(other)).sum();
      }
      const TermVector change = non_negative_solution(normal, right, scratch) - solution.photons;
      // A float's rounding limits the brightest.
      solution.has_converged = change.dot(normal * change) < kConverged + 1e-9 * solution.photons.sum();
      // Whole steps can swing to and fro for a few photons.
      solution.photons += step < 4 || solution.has_converged ? change : TermVector(change / (step < 12 ? 2 : 6));
    }
    solution.covariance = normal.llt().solve(TermMatrix::Identity(terms, terms));
    return solution;
  }

  void expect(const TermVector& photons, Bins counts) const {
    counts = blank_;
    for (Eigen::Index k = 0; k < photons.size(); ++k) counts += static_cast<float>(photons[k]) * shapes_.col(k);
  }

  void store(const Solution& solution, const MapsView& maps, size_t pixel) const {
    if (!solution.covariance.allFinite()) return maps.clear(pixel, status::kFailed);
    const auto set = [&](Quantity quantity, size_t term, double scale) {
      const auto k = static_cast<Eigen::Index>(term);
      maps.set(quantity, pixel, static_cast<float>(scale * solution.photons[k]),
               static_cast<float>(scale * std::sqrt(solution.covariance(k, k))));
    };
    for (size_t k = 0; k < species; ++k) set(kPatterns.at(k), k, 1 - fixed_background_);
    if (fits_background)
      set(Quantity::kBackground, species, 1 / static_cast<double>(maps.value[Quantity::kPhotons][pixel]));
    const bool is_at_limit = solution.photons.head(static_cast<Eigen::Index>(species)).minCoeff() <= 0;
    maps.status[pixel] = (solution.has_converged ? 0 : status::kNotConverged) | (is_at_limit ? status::kAtLimit : 0);
  }

  IndexRange window;
  size_t species;
  bool fits_background;

 private:
  /// In an even mixture of N photons, a pattern's fraction has the variance (the inverse's diagonal) / N.
  void require_distinct() const {
    constexpr double kMostVariance = 1e4;
    const Eigen::MatrixXd scaled = (shapes_.colwise() * (is_counted_ / shapes_.rowwise().mean()).sqrt()).cast<double>();
    const TermMatrix information = scaled.transpose().lazyProduct(scaled);
    const Eigen::LLT<TermMatrix> factors(information);
    const TermMatrix covariance = factors.solve(TermMatrix::Identity(shapes_.cols(), shapes_.cols()));
    if (factors.info() != Eigen::Success || !(covariance.diagonal().maxCoeff() < kMostVariance))
      bad_data("the patterns are too much alike to tell apart, or one is a mixture of the others (--patterns)");
  }

  Eigen::Index bins_;
  double fixed_background_;
  Eigen::ArrayXXf shapes_;  ///< A column for each term, which sums to 1.
  Eigen::ArrayXf blank_, is_counted_;
};

Unmixer::Unmixer(const Instrument& instrument, const Patterns& patterns, const Blank& blank)
    : mixture_(std::make_unique<Mixture>(instrument, patterns, blank)) {}
Unmixer::~Unmixer() = default;

std::vector<Output> Unmixer::outputs() const {
  std::vector<Output> outputs(mixture_->species);
  for (size_t k = 0; k < outputs.size(); ++k) outputs[k] = {kPatterns.at(k), true};
  if (mixture_->fits_background) outputs.push_back({Quantity::kBackground, true});
  return outputs;
}

size_t Unmixer::scratch_bytes() const { return mixture_->scratch_bytes(); }

void Unmixer::fit(CountsView tile, const MapsView& maps, Scratch scratch) const {
  tile.visit([&](const auto* counts) {
    for (size_t pixel = 0; pixel < tile.pixels; ++pixel)
      mixture_->store(mixture_->solve(counts + pixel * tile.bins, scratch), maps, pixel);
  });
}

PooledFit Unmixer::fit_pooled(std::span<const double> counts) const {
  const IndexRange window = mixture_->window;
  const std::vector<float> histogram(counts.begin(), counts.end());
  const double photons = std::reduce(&counts[window.begin], &counts[window.begin] + window.size());
  PooledFit fit{.maps = Maps(outputs(), 1, 1), .decay_photons = photons};
  fit.maps.view().set(Quantity::kPhotons, 0, static_cast<float>(photons), 0);
  fit.maps.view().clear(0, status::kTooDim);
  if (!(photons > 0)) return fit;
  Buffer memory;
  const Mixture::Solution solution = mixture_->solve(histogram.data(), Scratch(memory, scratch_bytes()));
  mixture_->store(solution, fit.maps.view(), 0);
  Eigen::ArrayXf expected(window.size());
  mixture_->expect(solution.photons, Bins(expected.data(), expected.size()));
  fit.expected.assign(expected.begin(), expected.end());

  const TermMatrix& covariance = solution.covariance;
  for (Eigen::Index k = 0; k < static_cast<Eigen::Index>(mixture_->species); ++k) {
    fit.correlations[{kPatterns.at(k), Quantity::kPhotons}] =
        covariance.row(k).sum() / std::sqrt(covariance(k, k) * covariance.sum());
    for (Eigen::Index lower = 0; lower < k; ++lower)
      fit.correlations[{kPatterns.at(lower), kPatterns.at(k)}] =
          covariance(lower, k) / std::sqrt(covariance(lower, lower) * covariance(k, k));
  }
  return fit;
}

}  // namespace annflim
