// The back end of a program that is built without the CUDA Toolkit.

#include "deploy/cuda/backend.h"

namespace annflim::cuda {

std::optional<std::string> find_gpu() { return std::nullopt; }
bool is_built_in() { return false; }

class Engine::Pipeline {};

Engine::Engine(const Task& /*task*/, const EngineOptions& /*options*/) {
  throw Fault("this annflim was built without CUDA");
}
Engine::~Engine() = default;
void Engine::run(const Batch& /*batch*/, const ForEach& /*for_each*/) {}

}  // namespace annflim::cuda
