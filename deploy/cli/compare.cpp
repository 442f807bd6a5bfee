#include "deploy/cli/commands.h"
#include "deploy/cli/console.h"
#include "deploy/compare/compare_study.h"

namespace annflim {
namespace {

int compare(const Call& call) {
  Console console;
  const StudyOutcome outcome = compare_study(call.inputs[0], call.options, console.log());
  console.release();
  fmt::print("{}\n", call.options.is_on("json") ? outcome.json : outcome.text);
  return 0;
}

}  // namespace

const Command kCompareCommand{"compare",
                              command::kCompare,
                              "Compare the conditions of a folder of results, with replicates as the samples",
                              "RESULTS",
                              false,
                              "annflim compare results/ --by condition --replicate dish -o study.html",
                              compare};

}  // namespace annflim
