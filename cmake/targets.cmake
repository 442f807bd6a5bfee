# How the project's libraries and programs are declared.

add_library(annflim_compile_flags INTERFACE)
target_include_directories(annflim_compile_flags INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(annflim_compile_flags INTERFACE $<$<COMPILE_LANGUAGE:CXX>:
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-psabi $<$<CXX_COMPILER_ID:GNU>:-Wno-dangling-reference> -fno-math-errno
  $<$<BOOL:${ANNFLIM_WARNINGS_ARE_ERRORS}>:-Werror>>)

# SSE2, AVX2, AVX-512 and AVX-512 with integer dot products: the others would only lengthen the build.
# Lanes are members of structs, which vectors of unknown size (SVE, RVV) cannot be.
set(ANNFLIM_SKIPPED_SIMD "HWY_SSSE3|HWY_SSE4|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2|HWY_ALL_SVE|HWY_RVV")
target_compile_definitions(annflim_compile_flags INTERFACE "HWY_DISABLED_TARGETS=(${ANNFLIM_SKIPPED_SIMD})")
if(hwy_VERSION VERSION_LESS 1.3)
  target_compile_definitions(annflim_compile_flags INTERFACE HWY_AVX10_2=0)
endif()

# annflim_unite(TARGET [BY_FOLDER]): compiles its files as one, so their private names must differ. Highway's files
# include themselves for each instruction set, and stay apart.
function(annflim_unite target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${ANNFLIM_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    file(STRINGS ${source} repeats REGEX "foreach_target\\.h" LIMIT_COUNT 1)
    set(group ${target})
    if(ARGN STREQUAL "BY_FOLDER")
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME group)
    endif()
    if(NOT repeats)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()

# annflim_optimise_lightly(TARGETS...): for front ends, which spend their time in the layers below.
function(annflim_optimise_lightly)
  foreach(target ${ARGN})
    # At -O1 gcc warns falsely in std::string.
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1> $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  endforeach()
endfunction()

# annflim_library(NAME [RECURSE] [USES layers and public packages] [PRIVATE packages]): the folder NAME as a static
# library, with its subfolders if RECURSE is given.
function(annflim_library folder)
  cmake_parse_arguments(arg "RECURSE" "" "USES;PRIVATE" ${ARGN})
  cmake_path(ABSOLUTE_PATH folder NORMALIZE OUTPUT_VARIABLE path)
  string(REGEX REPLACE "/$" "" path ${path})
  cmake_path(GET path FILENAME name)
  file(GLOB sources CONFIGURE_DEPENDS ${path}/*.cpp)
  if(arg_RECURSE)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${path}/*.cpp)
  endif()
  list(FILTER sources EXCLUDE REGEX "main\\.cpp$")
  add_library(annflim_${name} STATIC ${sources})
  target_link_libraries(annflim_${name} PUBLIC annflim_compile_flags ${arg_USES} PRIVATE ${arg_PRIVATE})
  annflim_unite(annflim_${name})
endfunction()

# annflim_program(NAME SOURCE libraries...)
function(annflim_program name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
  add_dependencies(programs ${name})
endfunction()

# For a library that is loaded into another program, which may have its own CUDA runtime and an older C++ library.
function(annflim_hide_dependencies target)
  if(WIN32)
    target_link_options(${target} PRIVATE -static)
  elseif(NOT ANNFLIM_FUZZ)
    target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)
  endif()
endfunction()

# annflim_embed(TARGET NAME FILE): defines `std::string_view annflim::embedded::NAME()` as the file's bytes.
function(annflim_embed target name file)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded_${name}.cpp)
  add_custom_command(OUTPUT ${source} DEPENDS ${file} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake VERBATIM
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DINPUT=${file} -DOUTPUT=${source} -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  target_sources(${target} PRIVATE ${source})
endfunction()

# annflim_embed_folder(TARGET NAME FOLDER): defines `annflim::embedded::NAME()` as a map from its files' names to
# their bytes.
function(annflim_embed_folder target name folder)
  file(GLOB files CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*.html ${folder}/*.css ${folder}/*.js)
  foreach(file ${files})
    string(MAKE_C_IDENTIFIER ${name}_${file} function)
    annflim_embed(${target} ${function} ${folder}/${file})
    string(APPEND declarations "std::string_view ${function}();\n")
    string(APPEND entries "{\"${file}\", ${function}()},")
  endforeach()
  file(CONFIGURE OUTPUT embedded_${name}.cpp CONTENT "#include <map>\n#include <string_view>
namespace annflim::embedded {\n${declarations}
std::map<std::string_view, std::string_view> ${name}() { return {${entries}}; }\n}\n")
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded_${name}.cpp)
endfunction()
