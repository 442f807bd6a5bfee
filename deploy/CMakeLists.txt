# The runtime, a library for each folder. Each names the layers that it may use, and scripts/check_layers.py holds its
# includes to those.
annflim_library(core USES fmt::fmt nlohmann_json::nlohmann_json PRIVATE Eigen3::Eigen FastFloat::fast_float hwy::hwy Threads::Threads)
set_source_files_properties(core/version.cpp PROPERTIES COMPILE_DEFINITIONS ANNFLIM_VERSION="${PROJECT_VERSION}")

annflim_library(diagnostics USES annflim_core)
annflim_library(io RECURSE USES annflim_diagnostics PRIVATE hdf5_scales HighFive::HighFive TIFF::TIFF libzip::zip deflate lz4
  pugixml::pugixml hwy::hwy utfcpp xxhash PNG::PNG ZLIB::ZLIB)
annflim_library(decay USES annflim_core)
annflim_library(fit USES annflim_decay PRIVATE boost_math hwy::hwy Eigen3::Eigen)
# Each compiler would fuse other products and sums, and a search that rounds otherwise can end at another optimum.
target_compile_options(annflim_fit PRIVATE -ffp-contract=off)
# These take longest to compile, and have no use for integer dot products.
set_source_files_properties(fit/least_squares_simd.cpp fit/likelihood_simd.cpp fit/shared_lifetimes.cpp PROPERTIES
  COMPILE_OPTIONS "-UHWY_DISABLED_TARGETS;-DHWY_DISABLED_TARGETS=(${ANNFLIM_SKIPPED_SIMD}|HWY_AVX3_DL)")
annflim_library(network USES annflim_decay annflim_io PRIVATE hwy::hwy xxhash)
if(CMAKE_CUDA_COMPILER_LOADED)
  annflim_cuda_library(annflim_cuda)
else()
  annflim_library(cuda)
endif()
annflim_library(render USES annflim_core PRIVATE deflate Freetype::Freetype inja pugixml::pugixml PNG::PNG ZLIB::ZLIB utfcpp)
annflim_embed(annflim_render page_template ${CMAKE_CURRENT_SOURCE_DIR}/render/page.html)
annflim_embed(annflim_render font ${ANNFLIM_FONT})
annflim_library(phasor USES annflim_core)
annflim_library(spatial RECURSE USES annflim_io annflim_phasor PRIVATE hwy::hwy)
annflim_embed(annflim_spatial guide ${CMAKE_CURRENT_SOURCE_DIR}/spatial/adaptive/guide.safetensors)
annflim_library(options USES annflim_decay annflim_spatial annflim_render PRIVATE muparser::muparser)
annflim_library(calibrate RECURSE USES annflim_options annflim_fit annflim_network)
annflim_library(engine RECURSE USES annflim_calibrate annflim_cuda)
annflim_library(report RECURSE USES annflim_engine)
annflim_library(study RECURSE USES annflim_report)
annflim_library(compare USES annflim_report PRIVATE boost_math utf8proc)
annflim_library(live USES annflim_study)
annflim_library(viewer RECURSE USES annflim_live annflim_compare PRIVATE httplib)
annflim_embed_folder(annflim_viewer page_files ${CMAKE_CURRENT_SOURCE_DIR}/viewer/page)
annflim_library(cli USES annflim_study PRIVATE annflim_compare annflim_viewer CLI11::CLI11 indicators::indicators)

annflim_program(annflim capi/main.c annflim_capi)
set_target_properties(annflim PROPERTIES EXPORT_NAME program)
if(WIN32)
  # The macros of windows.h have the names of other libraries' constants.
  set_source_files_properties(io/file_in_use.cpp io/name_lock.cpp cli/program.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  enable_language(RC)
  target_sources(annflim PRIVATE ${PROJECT_SOURCE_DIR}/packaging/windows.rc)
endif()

file(GLOB sources CONFIGURE_DEPENDS capi/*.cpp)
add_library(annflim_capi SHARED ${sources})
add_library(annflim::annflim ALIAS annflim_capi)
target_sources(annflim_capi PUBLIC FILE_SET HEADERS BASE_DIRS capi FILES capi/annflim.h)
target_link_libraries(annflim_capi PRIVATE annflim_live annflim_cli)
annflim_unite(annflim_capi)
annflim_optimise_lightly(annflim_options annflim_report annflim_study annflim_compare annflim_viewer annflim_cli annflim_capi)
set_target_properties(annflim_capi PROPERTIES OUTPUT_NAME annflim EXPORT_NAME annflim SOVERSION 1
  DEFINE_SYMBOL ANNFLIM_BUILDING LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
annflim_hide_dependencies(annflim_capi)
add_dependencies(programs annflim_capi)

if(ANNFLIM_PYTHON)
  add_subdirectory(python)
endif()
