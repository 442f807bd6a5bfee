# Only the parsers, since the kernels take long to compile with sanitizers. Other builds merely compile the target.
if(ANNFLIM_FUZZ)
  set(parsers deploy/calibrate/calibration_file.cpp deploy/calibrate/channel_choice.cpp
    deploy/compare/comparison.cpp deploy/compare/observations.cpp
    deploy/compare/significance.cpp deploy/compare/study_table.cpp deploy/compare/trend.cpp deploy/fit/optimisers.cpp
    imaging/backproject/setup.cpp
    synth/simulator.cpp synth/training_set.cpp)
  list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/)
  add_executable(annflim-fuzz parsers.cpp ${parsers})
  target_link_options(annflim-fuzz PRIVATE -fsanitize=fuzzer)
else()
  add_library(annflim-fuzz OBJECT parsers.cpp)
  add_executable(annflim-fuzz-seeds seeds.cpp)
  target_link_libraries(annflim-fuzz-seeds PRIVATE annflim_support ZLIB::ZLIB)
  set_target_properties(annflim-fuzz-seeds PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()
target_link_libraries(annflim-fuzz PRIVATE annflim_network annflim_options annflim_compile_flags boost_math utf8proc)
