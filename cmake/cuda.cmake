# The GPU back end. It is shared with tests/gpu, which builds it alone.

set(ANNFLIM_CUDA_DIR ${CMAKE_CURRENT_LIST_DIR}/../deploy/cuda)
cmake_path(NORMAL_PATH ANNFLIM_CUDA_DIR)
file(GLOB ANNFLIM_KERNEL_SOURCES CONFIGURE_DEPENDS ${ANNFLIM_CUDA_DIR}/*.cu)

# Machine code for each generation comes from one PTX, which newer cards compile for themselves. Each takes minutes, so
# a build has only that of this PC's card. ANNFLIM_CUDA_CODE names others, or "all", as packages have.
set(ANNFLIM_CUDA_CODE "$ENV{ANNFLIM_CUDA_CODE}" CACHE STRING "What nvcc makes of the kernels, as in sm_80,compute_75")
if(ANNFLIM_CUDA_CODE STREQUAL "all")
  set(ANNFLIM_CUDA_CODE "sm_75,sm_80,sm_90,sm_100,sm_120,compute_75")
elseif(NOT ANNFLIM_CUDA_CODE)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader OUTPUT_VARIABLE capability ERROR_QUIET)
  if(capability MATCHES "^([0-9]+)\\.([0-9])" AND capability VERSION_GREATER_EQUAL 7.5)
    set(ANNFLIM_CUDA_CODE "sm_${CMAKE_MATCH_1}${CMAKE_MATCH_2},compute_75")
  endif()
endif()

# annflim_compile_as_cuda(TARGET). The maths calls constexpr functions of the standard library.
function(annflim_compile_as_cuda target)
  set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES OFF CUDA_STANDARD 20 CUDA_RUNTIME_LIBRARY Static)
  string(REPLACE "," "$<COMMA>" code ${ANNFLIM_CUDA_CODE})
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-arch=compute_75 -code=${code}
    --expt-relaxed-constexpr -Xfatbin=-compress-all $<$<BOOL:${ANNFLIM_WARNINGS_ARE_ERRORS}>:-Werror=all-warnings>>)
  # A fifth smaller, which the archive needs. Some drivers of earlier toolkits cannot unpack it.
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--compress-mode=size>)
  endif()
endfunction()

# annflim_cuda_library(NAME)
function(annflim_cuda_library target)
  add_library(${target} STATIC ${ANNFLIM_KERNEL_SOURCES})
  target_include_directories(${target} PUBLIC ${ANNFLIM_CUDA_DIR}/../..)
  annflim_compile_as_cuda(${target})
  # A spill in these would cost most of their speed, so it is a warning.
  list(TRANSFORM ANNFLIM_KERNEL_SOURCES REPLACE ".*/(fit_.*)" "" OUTPUT_VARIABLE inference)
  set_source_files_properties(${inference} PROPERTIES COMPILE_OPTIONS
    "-Xptxas=--warn-on-spills,--warn-on-local-memory-usage")
endfunction()
