// Writes a first corpus for each parser into a folder named by its files' ending, below the current one.
#include <zlib.h>
#include <fstream>

#include "deploy/core/text.h"
#include "deploy/io/tiff/tiff_file.h"
#include "tests/support/sample_files.h"
#include "tests/support/sdt_builder.h"

namespace annflim::testing {
namespace {

void write_seeds() {
  const Folder folder;
  std::map<std::string, std::string> files = corner_files(folder);
  files["a.phu"] = phu(kCorner);
  files["plain.sdt"] = SdtBuilder{.mode = 9, .scan_width = 3, .scan_height = 1, .routing = 2}.build({kCorner});
  files["a.npy"] =
      read_bytes(folder.write_counts("a.npy", {.height = 2, .width = 3, .bins = 4}, {kCorner.begin(), kCorner.end()}));
  files["a.txt"] = "Time calibration: 2.7E-02ns/ch\nTime (ps);Counts\n0;1\n50,5;70\n101;8\n151,5;2\n";
  files["a.csv"] = "file,condition,mask\na.sdt,\"10, washed\",m.tif\n";
  files["a.config"] = read_bytes(ANNFLIM_SOURCE_DIR "/configs/classic-irf.json");
  files["channels.config"] = R"({"channel": "a=0,b=1", "channels": {"a": {"irf": "auto", "plane": "0,2:4"}}})";
  files["channels.csv"] = "a.file;b.file;a.shift;Dish\nx.sdt;y.sdt;0,1;-80\n";
  files["a.derive"] = "k = 1.5e-3; r=sqrt (a.photons) / (k + b.tau_mean ** 2); q=-ln(r)*pi";
  files["a.regions"] =
      "file,condition,dish,result,pooled_tau_mean,error\na,0,1,a,1,\nb,0,2,b,1.1,\nc,1,1,c,2,\nd,3,1,d,2.5,\ne,9,1,e,3,"
      "\nf,27,1,f,3,\n";
  files["a.calibration"] = read_bytes(ANNFLIM_SOURCE_DIR "/tests/fixtures/format-2/calibration.json");
  files["a.safetensors"] = read_bytes(ANNFLIM_SOURCE_DIR "/models/classic-tail.safetensors");
  // A side of 2, and five images of floats.
  const std::string phasors = std::string("\2\0\0\0", 4) + std::string(size_t{5} * 4 * 4, '?');
  std::string packed(compressBound(phasors.size()), '\0');
  uLongf packed_bytes = packed.size();
  compress(reinterpret_cast<Bytef*>(packed.data()), &packed_bytes, reinterpret_cast<const Bytef*>(phasors.data()),
           phasors.size());
  files["a.r64"] = packed.substr(0, packed_bytes);
  files["a.geojson"] =
      R"({"features": [{"geometry": {"type": "Polygon", "coordinates": [[[1, 1], [9, 1], [5, 8]]]}}]})";
  files["sensors.txt"] = "name,y (mm),x (mm),remarks\nA,1.5,2,ok\nB,-3,0,\nC,7,1,loose\n";
  for (const char* name : {"format-1/result", "format-1/series", "format-2/channels", "format-2/stack"})
    files[fmt::format("{}.result", name + 9)] =
        read_bytes(fmt::format(ANNFLIM_SOURCE_DIR "/tests/fixtures/{}.h5", name));
  files["a.training"] = read_bytes(ANNFLIM_SOURCE_DIR "/tests/fixtures/format-1/set.h5");
  TiffFile mask = TiffFile::to_write(folder / "mask.tif", "mask.tif", 0);
  mask.append_page(std::array<uint16_t, size_t{64} * 96>{0, 1, 2}.data(), SampleType::kUint16, 64, 96, "");
  mask.finish();
  files["mask.tif"] = read_bytes(folder / "mask.tif");
  for (const auto& [name, bytes] : files) {
    const std::filesystem::path corpus = lowercase(name.substr(name.rfind('.') + 1));
    std::filesystem::create_directories(corpus);
    std::ofstream(corpus / name, std::ios::binary) << bytes;
  }
}

}  // namespace
}  // namespace annflim::testing

int main() { annflim::testing::write_seeds(); }  // NOLINT(bugprone-exception-escape): a fault should stop the run
