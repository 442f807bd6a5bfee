#include "deploy/study/resources.h"

#include "deploy/core/text.h"
#include "deploy/network/model_file.h"

namespace annflim {

Resources::Resources(size_t threads, const std::shared_ptr<const Model>& loaded) : threads_(threads) {
  if (loaded) models_[utf8_path(loaded->name)] = loaded;
}

std::shared_ptr<const Model> Resources::model_of(const Request& request) {
  if (!request.method.model) return nullptr;
  std::shared_ptr<const Model>& model = models_[*request.method.model];
  if (!model) model = std::make_shared<Model>(load_model(*request.method.model));
  return model;
}

}  // namespace annflim
