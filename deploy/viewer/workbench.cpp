#include "deploy/viewer/workbench.h"

#include <fmt/ranges.h>

#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/options/channels.h"
#include "deploy/spatial/outlines.h"
#include "deploy/viewer/fit_flags.h"
#include "deploy/viewer/folder_listing.h"
#include "deploy/viewer/jobs/jobs.h"

namespace annflim {
namespace {

namespace fs = std::filesystem;

/// Enough for a first look, in a tenth of the time.
constexpr const char* kDraftSteps = "2000";
constexpr const char* kDraftPoints = "4096";

constexpr std::array kKeptSettings{"regions", "leave-out"};

/// The ending is ours, so no name can aim at a file of another kind.
std::string name_in(const Json& request, std::string_view ending) {
  std::string name(trim(request.at("name").get<std::string>()));
  if (name.empty()) bad_call("give it a name");
  return lowercase(name).ends_with(ending) ? name : name.append(ending);
}

/// Null if nothing is in the way, or the user has agreed.
Json question_on(const std::vector<fs::path>& taken, const Json& request, const Workspace& workspace) {
  if (taken.empty() || request.value("replace", false)) return nullptr;
  std::vector<std::string> names(taken.size());
  std::ranges::transform(taken, names.begin(), [&](const fs::path& path) { return workspace.name_of(path); });
  return {{"ask", fmt::format("Replace {}?", fmt::join(names, ", "))}};
}

std::vector<fs::path> if_taken(const fs::path& path) {
  return fs::exists(fs::symlink_status(path)) ? std::vector{path} : std::vector<fs::path>();
}

}  // namespace

Json Workbench::folder(const Json& /*request*/) const {
  Json answer{{"startedIn", to_utf8(fs::current_path())}, {"files", Json::array()}};
  for (const char* setting : {"model", "irf", "reference", "mask", "regions"}) {
    if (const auto value = options_.text(setting))
      answer["given"][setting] = workspace_.value_for_page(*find_option(setting), *value);
  }
  if (!workspace_.has_folder()) return answer;
  const FolderListing listing = list_folder(workspace_, options_);
  for (const auto& [name, kind, cells] : listing.files)
    answer["files"].push_back({{"name", name}, {"kind", kind}, {"cells", cells}});
  answer["folder"] = to_utf8(fs::canonical(workspace_.folder()));
  if (listing.is_cut) answer["cut"] = fmt::format("Only the first {} files are listed.", FolderListing::kMostFiles);
  if (!find_trainer()) answer["whyNoTraining"] = kHowToGetTrainer;
  return answer;
}

Json Workbench::thumbnail(const Json& request) {
  // Each may hold a whole file's counts.
  const std::scoped_lock lock(thumbnail_mutex_);
  const Thumbnail thumbnail = thumbnail_of(workspace_.readable(request.at("file").get<std::string>()), options_);
  return {{"picture", thumbnail.url}, {"facts", thumbnail.facts}};
}

Json Workbench::job(const Json& request) {
  if (request.value("cancel", false)) job_.cancel();
  const BackgroundJob::State state = job_.state();
  const std::scoped_lock lock(comparison_mutex_);
  return {{"kind", state.kind},
          {"outcome", state.outcome},
          {"stage", state.stage},
          {"share", state.fraction},
          {"report", state.report},
          {"warnings", state.warnings},
          {"hasComparison", !comparison_.empty()}};
}

std::string Workbench::comparison() const {
  const std::scoped_lock lock(comparison_mutex_);
  if (comparison_.empty() || !workspace_.holds(comparison_) || !fs::exists(comparison_)) return "";
  return InputFile(comparison_).read_all(limit::kTableBytes, "a page");
}

Look Workbench::look_at(const Json& request) {
  Look look = page_.look_at(request);
  if (!look.scene || !look.scene->analysis) bad_call("open a file of data first");
  return look;
}

Json Workbench::write(const Json& request, std::string_view ending,
                      const std::function<void(OutputFile&)>& fill) const {
  const fs::path path = workspace_.writable(name_in(request, ending));
  if (Json question = question_on(if_taken(path), request, workspace_); !question.is_null()) return question;
  if (fs::exists(path) && is_listed(path)) bad_call("{} holds data, and is not replaced", to_utf8(path));
  OutputFile output(path, request.value("replace", false));
  fill(output);
  output.commit();
  return {{"file", workspace_.name_of(path)}};
}

std::optional<fs::path> Workbench::store_of(const std::string& file) {
  const auto beside = [](const fs::path& data) {
    return data.parent_path() / (fs::path(".") += data.filename()).concat(".regions.json");
  };
  if (workspace_.has_folder()) return workspace_.writable(workspace_.name_of(beside(workspace_.writable(file))));
  const std::shared_ptr<Scene> scene = page_.look_at(Json::object()).scene;
  return scene && scene->analysis && !scene->is_stored ? std::optional(beside(scene->input)) : std::nullopt;
}

Json Workbench::keep_regions(const Json& request) {
  const std::optional<fs::path> path = store_of(request.value("file", ""));
  Json kept = Json::object();
  for (const char* name : kKeptSettings) {
    if (!request.value(name, "").empty()) kept[name] = request[name];
  }
  if (path && kept.empty()) fs::remove(*path);
  if (!path || kept.empty()) return Json::object();
  OutputFile output(*path, true);
  output.write(to_text(kept) + "\n");
  output.commit();
  return Json::object();
}

Json Workbench::kept_regions(const Json& request) {
  Json answer = Json::object();
  for (const std::string& file : request.at("files").get<std::vector<std::string>>()) {
    const std::optional<fs::path> path = store_of(file);
    if (!path || !fs::exists(*path)) continue;
    const auto is_flat = [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) { return depth < 2; };
    const Json kept = parse_json(InputFile(*path).read_all(limit::kLineBytes * 2, "a file of regions"), is_flat, false);
    if (!kept.is_object()) bad_data("{} is broken; delete it, and draw those regions again", to_utf8(*path));
    for (const char* name : kKeptSettings) {
      if (kept.contains(name) && kept[name].is_string()) answer[file][name] = kept[name];
    }
  }
  return answer;
}

Json Workbench::save_regions(const Json& request) {
  const std::shared_ptr<Scene> scene = look_at(request).scene;
  const Source& source = scene->analysis->source();
  const std::vector<Outline> outlines = outlines_of(*source.all_labels(), source.planes()[0]);
  if (outlines.empty()) bad_call("there are no regions to save");
  return write(request, ".zip", [&](OutputFile& output) { write_imagej_rois(outlines, output); });
}

Json Workbench::save_config(const Json& request) {
  // Its paths are from the folder.
  if (utf8_path(name_in(request, ".json")).has_parent_path()) bad_call("a config is saved in the folder itself");
  const std::string text = config_text(look_at(request).fit_flags("result.h5"), workspace_);
  return write(request, ".json", [&](OutputFile& output) { output.write(text); });
}

Options Workbench::flags_for_all(const Scene& scene, const Json& request) const {
  if (scene.is_stored) bad_call("this is a result; open a file of data, whose settings all others then take");
  Options flags = scene.fit_flags.value_or(Options());
  options_.has("frames") ? flags.set("frames", options_.texts("frames")) : flags.erase("frames");
  flags.erase("leave-out");
  if (!request.value("keepsPlane", false)) flags.erase("plane");
  const std::string regions = request.value("regionsOfAll", "");
  regions.empty() ? flags.erase("regions")
                  : flags.set("regions", workspace_.value_for_command(*find_option("regions"), regions));
  if (regions != "auto") flags.erase("cell-diameter");
  const Json rows = request.value("rows", Json::array());
  if (regions.empty() && std::ranges::any_of(rows, [](const Json& row) { return row.value("regions", "").empty(); }))
    flags.erase("nuclei");
  pin_channel(scene, flags);
  return flags;
}

Json Workbench::train(const Json& request) {
  const std::shared_ptr<Scene> scene = look_at(request).scene;
  Options of_fit = flags_for_all(*scene, request);
  for (const ChannelOptions& channel : channels_of(of_fit)) {
    if (channel.name == scene->controls.shown_channel) of_fit = channel.options;
  }
  if (of_fit.has("model")) of_fit = with_method(of_fit, "mle");
  Options flags;
  for (const auto& [name, values] : of_fit.all()) {
    if ((find_option(name)->commands & command::kTrain) != 0) flags.set(name, values);
  }
  if (scene->analysis->request().pixels.labels.uses_phasor()) flags.erase("mask");
  std::vector like{to_utf8(scene->input)};
  for (const std::string& name : request.value("like", std::vector<std::string>()))
    like.push_back(to_utf8(workspace_.readable(name)));
  flags.set("like", like);
  if (request.value("isForPictures", false)) flags.set("objective", "low-noise");
  if (request.value("isDraft", false)) {
    flags.set("steps", kDraftSteps);
    flags.set("points", kDraftPoints);
  }
  const fs::path model = workspace_.writable(name_in(request, ".safetensors"));
  flags.set("output", to_utf8(model));
  Json answer{{"command", command_line("train", std::nullopt, flags)}, {"file", workspace_.name_of(model)}};
  if (!request.value("start", false)) return answer;

  const auto trainer = find_trainer();
  if (!trainer) bad_call("{}", kHowToGetTrainer);
  if (Json question = question_on(if_taken(model), request, workspace_); !question.is_null()) return question;
  if (request.value("replace", false)) flags.set("force", "true");
  job_.start("training", [flags, program = *trainer](BackgroundJob& job) { return run_trainer(program, flags, job); });
  return answer;
}

Json Workbench::study(const Json& request) {
  const Look look = look_at(request);
  const std::string sheet = name_in(request, ".csv");
  const std::string stem = sheet.substr(0, sheet.size() - 4);
  if (utf8_path(sheet).has_parent_path()) bad_call("a study's name cannot have a folder in it");
  StudyPlan plan{.sheet = workspace_.writable(sheet),
                 .results = workspace_.writable(stem),
                 .page = workspace_.writable(stem + ".html"),
                 .fit_flags = flags_for_all(*look.scene, request)};
  const auto checked_name = [&](const std::string& name) { return workspace_.name_of(workspace_.readable(name)); };
  const auto cell = [](const Json& row, const char* name) {
    std::string text(trim(row.value(name, "")));
    std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' '; }, ' ');
    return text;
  };
  for (const Json& row : request.at("rows")) {
    const std::string regions = cell(row, "regions");
    plan.rows.push_back({checked_name(row.at("file")), cell(row, "condition"), cell(row, "replicate"),
                         cell(row, "pair"), cell(row, "group"), cell(row, "time"),
                         names_file(*find_option("regions"), regions) ? checked_name(regions) : regions,
                         cell(row, "leftOut")});
    // The sheet's reader would take these for the separators of Windows.
    for (const std::string& name : {plan.rows.back().file, plan.rows.back().regions}) {
      if (names_file(*find_option("regions"), name) && name.find('\\') != std::string::npos &&
          !utf8_path(name).is_absolute())
        bad_call("{:?} has a backslash in its name, which a sheet cannot hold", name);
    }
  }
  if (plan.rows.empty()) bad_call("choose some files");
  plan.quantity = cell(request, "quantity");
  plan.threshold = cell(request, "threshold");
  if (request.contains("low") || request.contains("high") || look.style.quantity != Quantity::kTauMean) {
    const std::string shown = look.fit_flags("").list("pictures")[0];
    const bool has_range = request.contains("low") || request.contains("high");
    plan.fit_flags.set("pictures", (has_range ? shown : shown.substr(0, shown.find('='))) +
                                       (plan.fit_flags.has("pictures") ? ",phasor" : ""));
  }
  if (request.contains("colours")) plan.fit_flags.set("colours", look.style.colours);

  Options typed = plan.fit_flags;
  typed.set("output", to_utf8(plan.results / ""));
  Json answer{{"commands", {command_line("fit", plan.sheet, typed)}}};
  const std::optional<Options> comparing = plan.compare_flags();
  if (comparing) answer["commands"].push_back(command_line("compare", plan.results / "", *comparing));
  if (!request.value("start", false)) return answer;

  if (Json question = question_on(plan.taken(), request, workspace_); !question.is_null()) return question;
  job_.start("study", [this, plan, may_replace = request.value("replace", false)](BackgroundJob& job) {
    const auto offer = [&](const fs::path& page) {
      const std::scoped_lock lock(comparison_mutex_);
      comparison_ = page;
    };
    offer({});
    std::string report = run_study(plan, may_replace, job);
    if (plan.compare_flags()) offer(plan.page);
    return report;
  });
  return answer;
}

}  // namespace annflim
