#include <fmt/ranges.h>

#include "deploy/cli/commands.h"
#include "deploy/cli/console.h"
#include "deploy/cli/program.h"
#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/io/results/result_file.h"
#include "deploy/io/writers.h"
#include "deploy/options/option_catalogue.h"
#include "deploy/options/output_names.h"
#include "deploy/options/request.h"
#include "deploy/render/map_picture.h"
#include "synth/experiment_design.h"
#include "synth/live_scan.h"
#include "synth/phantom.h"
#include "synth/training_set.h"

namespace annflim {
namespace {

/// A phantom needs no flags: it is then NAD(P)H under an 80 MHz laser.
Options with_phantom_defaults(Options options) {
  if (options.has("like")) return options;
  const auto fill = [&](std::string_view name, const char* value) {
    if (!options.has(name)) options.set(name, value);
  };
  if (!options.has("bins") && !options.has("bin-width") && !options.has("calibration") && !options.has("gates")) {
    fill("bins", "256");
    fill("bin-width", "0.048828125");
    fill("period", "12.5");
    if (!options.is_on("tail")) fill("irf", "gaussian:1.5:0.2");
  }
  if (options.has("gates") && !options.has("tau2")) {
    fill("components", "1");
    fill("tau1", "0.8:3.5");
  }
  if (!options.has("tau1") && !options.has("tau2") && !options.has("components")) {
    fill("tau1", "0.2:0.8");
    fill("tau2", "1.5:4");
  }
  fill("photons", "50:2000");
  return options;
}

/// The IRF as the instrument would record it on the data's bins, without noise.
std::string irf_as_text(const Instrument& instrument) {
  Instrument whole = instrument;
  if (const Irf irf = instrument.irf.value_or(Irf()); instrument.axis.gates) {
    whole.axis = {irf.counts.size(), irf.bin_width_ns};
    whole.shift_ns = -irf.start_ns;
    whole.start_ns = irf.start_ns + instrument.shift_ns;
  }
  whole.window = {0, whole.axis.bins};
  const DecayModel model(whole);
  std::string text = "time (ns)\tcounts\n";
  for (size_t bin = 0; bin < model.bins(); ++bin) {
    text +=
        fmt::format("{:.9g}\t{:.4f}\n",
                    (instrument.axis.gates ? whole.start_ns : 0) + static_cast<double>(bin) * whole.axis.bin_width_ns,
                    1e6 * model.scatter()[bin]);
  }
  return text;
}

std::vector<std::string> write_phantom(std::string_view name, const Options& options, ThreadPool& pool, Log& log) {
  const std::filesystem::path path = options.output("phantom.h5");
  const CountsWriter write_counts = counts_writer_for(path);
  const size_t side = options.count("size", 1, 8192).value_or(256);
  const bool replace = options.is_on("force");
  const auto beside = [&](const char* ending) { return std::filesystem::path(path).replace_extension(ending); };
  OutputFile counts(path, replace);
  OutputFile truth(beside(".truth.h5"), replace);
  OutputFile picture(beside(".truth.png"), replace);
  OutputFile irf(beside(".irf.txt"), replace);

  const Experiment experiment = design_experiment(with_phantom_defaults(options), pool, log);
  const Phantom phantom = make_phantom(name, experiment, side, seed_of(options), pool);
  record_with_camera(read_request(options).data.camera, seed_of(options), *phantom.cube);
  write_counts(*phantom.cube, counts);
  Attributes record;
  record.set("method", "truth");
  record.set("phantom", std::string(name));
  record.set("seed", static_cast<int64_t>(seed_of(options)));
  record.set("experiment", to_json(experiment));
  ResultWriter writer(truth);
  writer.write(phantom.truth);
  writer.finish(record);
  picture.write(draw_map(phantom.truth, {.caption = fmt::format("The truth of the {} phantom", name)}).to_png());
  if (experiment.instrument.irf) irf.write(irf_as_text(experiment.instrument));

  std::vector<std::string> written;
  for (OutputFile* output : {&counts, &truth, &picture, &irf}) {
    if (output == &irf && !experiment.instrument.irf) continue;
    output->commit();
    written.push_back(to_utf8(output->path()));
  }
  return written;
}

std::vector<std::string> write_scan(std::string_view name, const Options& options, ThreadPool& pool, Console& console) {
  const std::filesystem::path path = options.output("scan.ptu");
  const bool is_live = options.is_on("live");
  const ScanPlay play{std::string(name),
                      options.count("size", 1, 4096).value_or(256),
                      options.number("frame-rate", {1e-3, 1e4}).value_or(4),
                      options.number("photon-rate", {1, 1e8}).value_or(8e5),
                      options.number("duration", {1e-3, 1e6}).value_or(is_live ? 60 : 10),
                      is_live,
                      seed_of(options)};
  const bool replace = options.is_on("force");
  const OutputFile is_free(path, replace);
  OutputFile irf(std::filesystem::path(path).replace_extension(".irf.txt"), replace);
  const Experiment experiment = design_experiment(with_phantom_defaults(options), pool, console.log());
  if (experiment.instrument.axis.gates)
    bad_call("a .ptu file holds timed photons, and no gates; write the phantom as .h5");
  require_playable(play, experiment);
  std::vector<std::string> written{to_utf8(path)};
  if (experiment.instrument.irf) {
    irf.write(irf_as_text(experiment.instrument));
    irf.commit();
    written.push_back(to_utf8(irf.path()));
  }
  console.log().note(
      "{:g} s (--duration) of {:g} frames and {} photons a second (--frame-rate, --photon-rate); the lifetime falls "
      "and rises every {:g} s",
      play.duration_s, play.frames_per_s, with_commas(play.photons_per_s), kSwingPeriodS);
  console.release();
  catch_interrupt();
  play_scan(play, experiment, path, replace, is_interrupted);
  return written;
}

std::vector<std::string> write_set(const Options& options, ThreadPool& pool, Console& console) {
  if (!options.has("like")) options.forbid({"size"}, "a training set; it is for --phantom");
  OutputFile output(options.output("set.h5"), options.is_on("force"));
  if (!is_hdf5_name(output.path())) bad_call("-o is {}, but a training set must end in .h5", to_utf8(output.path()));
  const size_t points = options.count("points", 1, 50'000'000).value_or(16384);
  const size_t repeats = options.count("repeats", 1, 4096).value_or(16);
  const auto set =
      TrainingSet::generated({design_experiment(options, pool, console.log()), points, repeats, seed_of(options)},
                             read_request(options).device, console.log());
  set->write(output, pool, console.progress("drawing and labelling"));
  set->report(console.log());
  output.commit();
  return {to_utf8(output.path())};
}

int synth(const Call& call) {
  const Options& options = call.options;
  const std::filesystem::path output = call.guarded(options.output("set.h5"));
  for (const char* ending : {".truth.h5", ".truth.png", ".irf.txt"}) {
    if (options.has("phantom")) call.guarded(std::filesystem::path(output).replace_extension(ending));
  }
  ThreadPool pool(read_request(options).threads);
  Console console;
  const auto phantom = options.choice("phantom", kPhantomNames);
  const bool is_scan = phantom && lowercase(to_utf8(options.output("").extension())) == ".ptu";
  if (!is_scan)
    options.forbid({"live", "frame-rate", "photon-rate", "duration"}, "anything but --phantom NAME -o FILE.ptu");
  const std::vector<std::string> files = is_scan ? write_scan(kPhantomNames[*phantom], options, pool, console)
                                         : phantom
                                             ? write_phantom(kPhantomNames[*phantom], options, pool, console.log())
                                             : write_set(options, pool, console);
  console.release();
  fmt::print("{}\n",
             options.is_on("json") ? to_text(Json{{"files", files}}) : fmt::format("Wrote {}", fmt::join(files, ", ")));
  return 0;
}

}  // namespace
}  // namespace annflim

int main(int argc, char** argv) {
  using annflim::command::kSynth;
  return annflim::run_command({"synth", kSynth, "Make a training set, or an image with known truth", "", false,
                               "annflim synth --like cells.sdt --irf irf.sdt -o set.h5", annflim::synth},
                              argc, argv);
}
