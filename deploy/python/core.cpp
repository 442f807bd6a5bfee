// The module annflim._core, with its models and batches.
#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/core/version.h"
#include "deploy/network/model_file.h"
#include "deploy/python/bindings.h"
#include "deploy/report/description.h"
#include "deploy/study/batch/batch.h"

namespace annflim {
namespace {

/// The files of a batch, which other processes survey and fit.
class RemoteBatch {
 public:
  RemoteBatch(const std::vector<fs::path>& inputs, const fs::path& folder, const std::string& settings,
              const std::optional<fs::path>& config)
      // A worker has a folder of its own.
      : batch_(list_batch(inputs, options_of(settings, config, nullptr).with_absolute_paths(), log_), inputs,
               folder / "") {
    resources_.model_of(read_request(batch_.job(0).channels()[0].options));
  }

  /// `survey` takes questions, and gives their answers in the same order. Returns the diagnostics, as JSON.
  std::string calibrate(const nb::callable& survey) {
    batch_.calibrate(resources_, log_, [&](std::span<const SurveyQuestion> questions, const auto& take) {
      nb::list texts;
      for (const SurveyQuestion& question : questions) texts.append(to_json(question));
      for (const nb::handle text : survey(texts)) take(survey_answer_from_json(nb::cast<std::string>(text)));
    });
    return to_text(log_.all());
  }

  /// Each one's job, and its error if it has failed already.
  std::vector<std::pair<std::string, std::string>> jobs() const {
    std::vector<std::pair<std::string, std::string>> jobs;
    jobs.reserve(batch_.size());
    for (size_t index = 0; index < batch_.size(); ++index)
      jobs.emplace_back(to_json(batch_.job(index)), batch_.error(index));
    return jobs;
  }

  /// Takes each job's error, updates the folder's table, and returns the rows of these jobs.
  std::string finish(const std::vector<std::string>& errors) {
    if (errors.size() != batch_.size()) throw std::invalid_argument("each job needs its outcome");
    batch_.finish(errors, log_);
    return batch_.table().to_csv(batch_.entries(errors));
  }

 private:
  Log log_;
  Resources resources_{1};
  Batch batch_;
};

void run_remote_job(const std::string& text) {
  const FileJob job = file_job_from_json(text);
  Resources resources(read_request(job.channels()[0].options).threads);
  Log log;
  run_job(job, resources, log);
}

void raise_as_python(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& fault) {
    const std::string message = message_of(fault);
    const nb::object type =
        nb::module_::import_("annflim").attr(fault.kind() == Error::Kind::kBadCall ? "CallError" : "DataError");
    const nb::object text = nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace"));
    PyErr_SetObject(type.ptr(), nb::module_::import_("annflim._errors").attr("with_arguments")(text).ptr());
  }
}

}  // namespace

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using nb::arg;
  nb::register_exception_translator(raise_as_python);
  module.attr("version") = std::string(program_version());

  nb::class_<Model>(module, "Model")
      .def("describe", [](const Model& model) { return describe_model(model).json; })
      .def("serialise", [](const Model& model) {
        const std::string bytes = serialise(model);
        return nb::bytes(bytes.data(), bytes.size());
      });
  module.def("load_model", load_model, arg("path"));
  module.def(
      "parse_model",
      [](const nb::bytes& bytes, const std::string& name) { return parse_model({bytes.c_str(), bytes.size()}, name); },
      arg("data"), arg("name"));

  bind_reading(module);
  bind_fitting(module);
  bind_results(module);

  nb::class_<RemoteBatch>(module, "Batch")
      .def(
          nb::init<const std::vector<fs::path>&, const fs::path&, const std::string&, const std::optional<fs::path>&>(),
          arg("inputs"), arg("folder"), arg("settings"), arg("config").none())
      .def("calibrate", &RemoteBatch::calibrate, arg("survey"))
      .def("jobs", &RemoteBatch::jobs)
      .def("finish", &RemoteBatch::finish, arg("errors"));
  module.def(
      "answer", [](const std::string& question) { return answer_as_json(question); }, arg("question"),
      nb::call_guard<nb::gil_scoped_release>());
  module.def("run_job", run_remote_job, arg("job"), nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace annflim
