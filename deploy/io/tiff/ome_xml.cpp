#include "deploy/io/tiff/ome_xml.h"

#include <fmt/format.h>

#include "deploy/core/version.h"

namespace annflim {

std::string ome_xml(const OmeImage& image) {
  const CubeInfo& shape = image.shape;
  const char* type = shape.type == SampleType::kFloat    ? "float"
                     : shape.type == SampleType::kUint16 ? "uint16"
                                                         : "uint32";
  const std::string size =
      shape.pixel_size_um ? fmt::format(R"( PhysicalSizeX="{0}" PhysicalSizeY="{0}")", *shape.pixel_size_um) : "";
  const bool is_annotated = !image.annotation.empty();
  return fmt::format(
      R"(<?xml version="1.0" encoding="UTF-8"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" Creator="{}">)"
      R"(<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="{}" SizeX="{}" SizeY="{}" SizeC="{}")"
      R"( SizeZ="{}" SizeT="{}"{}>{}<TiffData IFD="0" PlaneCount="{}"/></Pixels>{}</Image>{}</OME>)",
      program_version(), type, shape.width, shape.height, image.channel_count, image.depth, image.times, size,
      image.channels, image.channel_count * image.depth * image.times,
      is_annotated ? R"(<AnnotationRef ID="Annotation:0"/>)" : "",
      is_annotated ? "<StructuredAnnotations>" + image.annotation + "</StructuredAnnotations>" : "");
}

}  // namespace annflim
