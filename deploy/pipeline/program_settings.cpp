#include "deploy/pipeline/program_settings.h"

#include "deploy/core/error.h"
#include "deploy/pipeline/option_catalogue.h"

namespace annflim {

Options settings_of_program(std::string_view json, const Model* model) {
  Options options;
  options.add_json(json, "the settings' text", ~0U);
  // Unlike a config file's, these are meant for this one call.
  for (const auto& item : options.all()) {
    if ((find_option(item.first)->commands & command::kFit) == 0) bad_call("--{} is no setting of a fit", item.first);
  }
  if (model != nullptr) {
    options.forbid({"model"}, "a model that is loaded already");
    options.set("model", model->name);
  }
  return options;
}

void forbid_file_outputs(const Options& options) {
  options.forbid({"output", "force", "tiff", "pictures", "colours", "shade", "frames-per-image"},
                 "counts in memory, whose maps are not written to files");
}

}  // namespace annflim
