// The back end of a program that is built without the CUDA Toolkit.

#include "deploy/cuda/backend.h"
#include "deploy/cuda/binning.h"

namespace annflim::cuda {

std::optional<std::string> find_gpu() { return std::nullopt; }
bool is_built_in() { return false; }

class Engine::Pipeline {};

Engine::Engine(const Task& /*task*/, const EngineOptions& /*options*/) {
  throw Fault("this annflim was built without CUDA");
}
Engine::~Engine() = default;
void Engine::run(const Batch& /*batch*/, const ForEach& /*for_each*/) {}

class Binning::Card {};

Binning::Binning(std::span<const std::span<const float>> /*parameters*/) {
  throw Fault("this annflim was built without CUDA");
}
Binning::~Binning() = default;
void Binning::run_guide(const float* /*inputs*/, size_t /*height*/, size_t /*width*/, float* /*outputs*/) {}
void Binning::sum_neighbours(const NeighbourJob& /*job*/) {}

}  // namespace annflim::cuda
