// Files that users of FLIM have, and that hold no decays that annflim can read.
#include <algorithm>
#include <array>

#include "deploy/core/text.h"
#include "deploy/io/readers.h"

namespace annflim {
namespace {

struct ForeignFormat {
  std::string_view magic;
  std::string_view endings;
  std::string_view what;
};

constexpr std::string_view kLeica =
    "is a Leica LIF project, whose photons are in a private format. In LAS X FLIM/FCS, choose Export Raw Data to get "
    "PTU files; or give PhasorPy's phasors of it to annflim.fit_phasors";

constexpr std::array kForeign{
    ForeignFormat{"", ".lif .lof .xlef", kLeica},
    ForeignFormat{
        "", ".pt2 .ht2",
        "was recorded in T2 mode, which holds no delays after a laser pulse. Record in T3 mode, or export its "
        "decay from SymPhoTime as text"},
    ForeignFormat{
        "", ".phd .hhd .thd",
        "holds histograms in PicoQuant's old PHD format or its like. Open it in the instrument's software, and save "
        "it as PHU or export it as ASCII text"},
    ForeignFormat{
        "{FLIMIMAGE}", ".fli .ifli .fbd .flif",
        "is a frequency-domain file that annflim does not read itself. Open it with PhasorPy, and give its phasors to "
        "annflim.fit_phasors, or save them with phasor_to_ometiff"},
    ForeignFormat{"", ".set", "holds only Becker & Hickl's settings. Name the .spc file beside it, or an .sdt file"},
    ForeignFormat{"", ".ids", "holds only the numbers of an ICS image. Name the .ics file beside it"},
};

}  // namespace

void refuse_foreign_format(InputFile& file) {
  const std::string head = file.head(512);
  const std::string ending = lowercase(to_utf8(file.path().extension()));
  // Text under one of these names, such as a reference decay in a .ref file, is read.
  const bool is_binary = head.find('\0') != std::string::npos;
  for (const ForeignFormat& format : kForeign) {
    if ((!format.magic.empty() && head.starts_with(format.magic)) ||
        (is_binary && std::ranges::count(split(format.endings, ' '), ending) > 0))
      bad_data("{} {}", file.name(), format.what);
  }
  if (Field<uint32_t>{0}.in(head) == 0x70 && Field<uint8_t>{8}.in(head) == 0x2A) bad_data("{} {}", file.name(), kLeica);
}

}  // namespace annflim
