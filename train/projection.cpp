#include "train/projection.h"

#include <Eigen/Core>
#include <Eigen/Eigenvalues>
#include <cmath>

#include "deploy/decay/decay_model.h"

namespace annflim {

// The log-likelihood of counts N is the sum of N log p. So if a few vectors span log p for all decays p in the ranges,
// the counts' products with them are sufficient statistics. These are the principal components of log p, with each bin
// weighted by its mean fraction of the photons; in that measure they have equal and independent noise.
std::vector<float> informative_projection(const Experiment& experiment, size_t columns) {
  constexpr Eigen::Index kDecays = 512;
  const DecayModel model(experiment.instrument);
  const auto bins = static_cast<Eigen::Index>(model.bins());
  Eigen::MatrixXd shapes(bins, kDecays);
  for (Eigen::Index index = 0; index < kDecays; ++index) {
    model.shape(experiment.ranges.spread(index), {shapes.col(index).data(), model.bins()});
  }
  // The floor keeps the weights of nearly empty bins small, so that a stray photon there does little harm.
  const Eigen::VectorXd mean = (shapes.rowwise().mean().array() + 0.01 / static_cast<double>(bins)) / 1.01;
  // Where a decay has next to no photons, the exact value of its logarithm does not matter.
  Eigen::MatrixXd logs = ((mean.cwiseInverse().asDiagonal() * shapes).array() + 0.02).log();
  logs.rowwise() -= mean.transpose() * logs;

  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(logs.transpose() * mean.asDiagonal() * logs);
  std::vector<float> projection(columns * model.bins());
  for (size_t column = 0; column < columns; ++column) {
    const Eigen::Index rank = kDecays - 1 - static_cast<Eigen::Index>(column);
    // Ranges with few free parameters span fewer directions; what rounding finds beyond them is left at zero.
    if (solver.eigenvalues()[rank] < 1e-13 * solver.eigenvalues()[kDecays - 1]) break;
    const Eigen::VectorXd weights = logs * solver.eigenvectors().col(rank) / std::sqrt(solver.eigenvalues()[rank]);
    // On the grid of the runtime's 16-bit weights, so that those are exact.
    const double unit = weights.cwiseAbs().maxCoeff() / 32767;
    Eigen::VectorXf::Map(&projection[column * model.bins()], bins) =
        ((weights / unit).array().round() * unit).cast<float>();
  }
  return projection;
}

}  // namespace annflim
