#include "deploy/options/program_settings.h"

#include "deploy/core/error.h"

namespace annflim {

Options settings_of_program(std::string_view json, const std::string& model_name) {
  Options options;
  options.add_json(json, "the settings' text", ~0U);
  // Unlike a config file's, these are meant for this one call.
  for (const auto& item : options.all()) {
    if ((options.spec_of(item.first)->commands & command::kFit) == 0)
      bad_call("--{} is no setting of a fit", item.first);
  }
  if (!model_name.empty()) {
    options.forbid({"model"}, "a model that is loaded already");
    options.set("model", model_name);
  }
  return options;
}

void forbid_file_outputs(const Options& options) {
  options.forbid({"output", "force", "tiff", "pictures", "colours", "shade", "svg", "outlines", "across-files",
                  "frames-per-image"},
                 "counts in memory, whose maps are not written to files");
}

}  // namespace annflim
