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
annflim_unite(annflim-tests)
target_compile_definitions(annflim_support PUBLIC
  ANNFLIM_PROGRAM="$<TARGET_FILE:annflim>" ANNFLIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# The tests spend their time in the product, and compile faster like this. At -O1 gcc warns falsely in std::string.
target_compile_options(annflim-tests PRIVATE -O1 -Wno-maybe-uninitialized)
target_precompile_headers(annflim-tests PRIVATE <gmock/gmock.h> <fmt/format.h> <filesystem> <random>)
if(NOT WIN32) # where it must lie beside the library
  set_target_properties(annflim-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()
add_dependencies(annflim-tests programs)
gtest_discover_tests(annflim-tests DISCOVERY_MODE PRE_TEST)

if(NOT WIN32)
  add_subdirectory(gpu/emulation)
endif()
if(CMAKE_CUDA_COMPILER_LOADED)
  add_subdirectory(gpu)
endif()


