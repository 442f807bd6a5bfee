find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

annflim_library(support USES annflim_live GTest::gmock rapidcheck hwy::hwy libzip::zip
  deflate)

# The folders mirror the source tree. Those of the trainer's side run its programs.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS deploy/*_test.cpp)
if(ANNFLIM_TRAINER)
  file(GLOB_RECURSE trainer_sources CONFIGURE_DEPENDS synth/*_test.cpp train/*_test.cpp imaging/*_test.cpp)
  set(trainer_libraries annflim_train annflim_validation annflim_deconvolve annflim_cells annflim_backproject)
endif()
add_executable(annflim-tests ${sources} ${trainer_sources})
target_link_libraries(annflim-tests PRIVATE annflim_support annflim_capi GTest::gtest_main ${trainer_libraries})
annflim_unite(annflim-tests BY_FOLDER)
target_compile_definitions(annflim_support PUBLIC
  ANNFLIM_PROGRAM="$<TARGET_FILE:annflim>" ANNFLIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
annflim_optimise_lightly(annflim-tests annflim_support)
target_precompile_headers(annflim-tests PRIVATE <gmock/gmock.h> <fmt/format.h> <filesystem> <random>)
if(NOT WIN32) # where it must lie beside the library
  set_target_properties(annflim-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()
add_dependencies(annflim-tests programs)
gtest_discover_tests(annflim-tests DISCOVERY_MODE PRE_TEST)

if(NOT WIN32)
  add_subdirectory(gpu/emulation)
  add_executable(write-reference ../scripts/write_reference.cpp)
  target_link_libraries(write-reference PRIVATE annflim_cli)
  target_compile_definitions(write-reference PRIVATE ANNFLIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  set_target_properties(write-reference PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  annflim_optimise_lightly(write-reference)
  add_test(NAME Docs.HaveEveryFlagAndWarningAsItIs COMMAND write-reference --check)
endif()
if(CMAKE_CUDA_COMPILER_LOADED)
  add_subdirectory(gpu)
endif()
