# The kernels' own source, run on the host under each sanitizer. It needs no CUDA Toolkit.
set_source_files_properties(${ANNFLIM_KERNEL_SOURCES} PROPERTIES LANGUAGE CXX)

add_library(annflim_emulated_tests OBJECT ../../deploy/cuda/gpu_estimator_tests.cpp)
target_include_directories(annflim_emulated_tests PRIVATE .)
target_link_libraries(annflim_emulated_tests PUBLIC annflim_support)
target_compile_options(annflim_emulated_tests PRIVATE -O1 -Wno-maybe-uninitialized)
add_library(annflim_emulated_check OBJECT ../check.cpp ../cases.cpp)
target_link_libraries(annflim_emulated_check PUBLIC annflim_core)
target_compile_options(annflim_emulated_check PRIVATE -O1)

foreach(sanitizer address thread)
  # As objects, which the linker takes before the real back end's archive.
  set(kernels annflim_kernels_${sanitizer})
  add_library(${kernels} OBJECT runtime.cpp ${ANNFLIM_KERNEL_SOURCES})
  target_include_directories(${kernels} PRIVATE .)
  target_link_libraries(${kernels} PUBLIC annflim_options)
  target_compile_options(${kernels} PRIVATE -O1 -g1 -fsanitize=${sanitizer} -fno-strict-aliasing -Wno-maybe-uninitialized)
  target_link_options(${kernels} PUBLIC -fsanitize=${sanitizer})

  add_executable(check-${sanitizer})
  target_link_libraries(check-${sanitizer} PRIVATE ${kernels} annflim_emulated_check)
  add_test(NAME EmulatedGpu.AgreesWithDoublePrecision/${sanitizer} COMMAND check-${sanitizer} 531)
  add_executable(tests-${sanitizer})
  target_link_libraries(tests-${sanitizer} PRIVATE ${kernels} annflim_emulated_tests GTest::gtest_main)
  add_test(NAME EmulatedGpu.AgreesWithTheCpu/${sanitizer} COMMAND tests-${sanitizer})
  set_target_properties(check-${sanitizer} tests-${sanitizer} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
