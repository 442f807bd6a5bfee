# Only the parsers, since the kernels take long to compile with sanitizers. Other builds merely compile the target.
set(pipeline ${PROJECT_SOURCE_DIR}/deploy/pipeline)
if(ANNFLIM_FUZZ)
  add_executable(annflim-fuzz parsers.cpp ${pipeline}/batch_list.cpp ${pipeline}/config_file.cpp
    ${pipeline}/option_catalogue.cpp ${pipeline}/options.cpp)
  target_link_options(annflim-fuzz PRIVATE -fsanitize=fuzzer)
else()
  add_library(annflim-fuzz OBJECT parsers.cpp)
  add_executable(annflim-fuzz-seeds seeds.cpp)
  target_link_libraries(annflim-fuzz-seeds PRIVATE annflim_support)
  set_target_properties(annflim-fuzz-seeds PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()
target_link_libraries(annflim-fuzz PRIVATE annflim_network)
