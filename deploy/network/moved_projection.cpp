#include "deploy/network/moved_projection.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <cmath>

#include "deploy/decay/decay_model.h"

namespace annflim {

// Sliding the weights along the bins is nearly right, but blurs them, and the window's ends do not slide. So the
// slid weights W get the correction of least noise that makes W p' = W0 p hold for decays p over the whole ranges.
std::vector<float> moved_projection(const Model& model, double drift_ns, const std::optional<Irf>& irf) {
  using Rows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  constexpr Eigen::Index kDecays = 96;
  const auto bins = static_cast<Eigen::Index>(model.instrument.window.size());
  const auto columns = static_cast<Eigen::Index>(model.network.input.size() - 1);
  const Eigen::MatrixXd trained = Rows::Map(model.network.input.projection.data(), columns, bins).cast<double>();

  Eigen::MatrixXd moved(columns, bins);
  for (Eigen::Index bin = 0; bin < bins; ++bin) {
    const double source = std::clamp(static_cast<double>(bin) - drift_ns / model.instrument.axis.bin_width_ns, 0.0,
                                     static_cast<double>(bins - 1));
    const auto early = std::min(static_cast<Eigen::Index>(source), bins - 2);
    const double part = source - static_cast<double>(early);
    moved.col(bin) = (1 - part) * trained.col(early) + part * trained.col(early + 1);
  }

  const DecayModel before(model.instrument);
  Instrument today = model.instrument.shifted_by(drift_ns);
  if (irf) {
    today.irf = irf;
    today.shift_ns = 0;
  }
  const DecayModel after(today);
  Eigen::MatrixXd old_shapes(bins, kDecays);
  Eigen::MatrixXd new_shapes(bins, kDecays);
  for (Eigen::Index index = 0; index < kDecays; ++index) {
    const DecayParameters decay = model.ranges.spread(index);
    before.shape(decay, {old_shapes.col(index).data(), before.bins()});
    after.shape(decay, {new_shapes.col(index).data(), after.bins()});
  }
  const Eigen::VectorXd mean_shape = new_shapes.rowwise().mean().array() + 1e-9;
  const Eigen::MatrixXd relative = mean_shape.cwiseInverse().asDiagonal() * new_shapes;
  Eigen::MatrixXd gram = new_shapes.transpose() * relative;
  // The ridge trades a bias against noise as at the brightest trained pixels.
  gram.diagonal().array() += kDecays / (10 * model.photons.high);
  const Eigen::MatrixXd miss = trained * old_shapes - moved * new_shapes;
  moved += (relative * gram.ldlt().solve(miss.transpose())).transpose();

  std::vector<float> projection(model.network.input.projection.size());
  Rows::Map(projection.data(), columns, bins) = moved.cast<float>();
  return projection;
}

}  // namespace annflim
