#include <fmt/ranges.h>

#include "deploy/cli/console.h"
#include "deploy/cli/program.h"
#include "deploy/core/text.h"
#include "deploy/io/output_file.h"
#include "deploy/network/model_file.h"
#include "deploy/options/option_catalogue.h"
#include "deploy/options/output_names.h"
#include "deploy/options/request.h"
#include "synth/experiment_design.h"
#include "train/validation/report.h"

namespace annflim {
namespace {

int validate(const Call& call) {
  const Options& options = call.options;
  std::vector<Requirement> requirements = read_requirements(options);
  const size_t threads = read_request(options).threads;
  const auto data = options.path("data");
  if (!data)
    options.forbid({"channel", "detector", "axes", "plane", "dataset", "shift", "mask"}, "a validation without --data");
  const Model model = load_model(call.inputs[0]);
  std::optional<OutputFile> page;
  if (options.has("output") || !options.is_on("json")) {
    page.emplace(call.guarded(options.output("report.html")), options.is_on("force"));
  }

  Console console;
  Validation validation;
  if (data) validation.real = compare_on(*data, model, options, seed_of(options), console.log());
  ThreadPool pool(threads);
  validation.study = run_study(model, seed_of(options), pool, console.progress("validating"));
  const Verdict& verdict = validation.verdict =
      judge(model, validation.study, validation.real, std::move(requirements));
  console.release();
  if (page) {
    page->write(report_html(model, validation));
    page->commit();
  }
  if (options.is_on("json")) {
    fmt::print("{}\n", report_json(model, validation));
  } else {
    fmt::print("{}\n- {}\nWrote {}\n", verdict.headline, fmt::join(verdict.findings, "\n- "),
               to_utf8(options.output("")));
  }
  return verdict.passes() ? 0 : 1;
}

}  // namespace
}  // namespace annflim

int main(int argc, char** argv) {
  using annflim::command::kValidate;
  return annflim::run_command(
      {"validate", kValidate, "Compare a network with the classical fitters and the limits", "MODEL", false,
       "annflim validate scope.safetensors --data cells.sdt -o report.html", annflim::validate},
      argc, argv);
}
