#include "deploy/calibrate/calibration_file.h"
#include "deploy/cli/commands.h"
#include "deploy/cli/console.h"
#include "deploy/core/text.h"
#include "deploy/report/description.h"
#include "deploy/study/batch/batch.h"

namespace annflim {
namespace {

int calibrate(const Call& call) {
  Console console;
  Inputs inputs(call.inputs, call.options);
  std::vector<BatchMember> members;
  for (const BatchItem& item : list_batch(call.inputs, call.options, console.log())) {
    inputs.add({&item.job.input, 1}, item.job.row);
    std::ranges::move(members_of(item), std::back_inserter(members));
  }
  OutputFile output(inputs.guard(call.options.output("calibration.json")), call.options.is_on("force"));
  const Request first = read_request(members[0].channel.options);

  Resources resources(first.threads);
  calibrate_together(members, {.measures_drift = true}, resources, console.log());
  const std::vector<Calibration> calibrations = shared_calibrations(members);
  output.write(to_json(calibrations, 1) + "\n");
  output.commit();

  for (const Calibration& calibration : calibrations) console.log().add(calibration.diagnostics, calibration.name);
  console.release();
  const Description description = describe_calibrations(to_utf8(output.path()), calibrations);
  fmt::print("{}", call.options.is_on("json") ? description.json + "\n" : description.text);
  return 0;
}

}  // namespace

const Command kCalibrateCommand{"calibrate",
                                command::kCalibrate,
                                "Find the channel, window, IRF and shift that an experiment's files share",
                                "DATA",
                                true,
                                "annflim calibrate plate/ --irf irf.sdt -o calibration.json",
                                calibrate,
                                true};

}  // namespace annflim
