add_executable(annflim-published published.cpp)
target_link_libraries(annflim-published PRIVATE annflim_validation annflim_cli)
annflim_program(annflim-cell-stream cell_stream.cpp annflim_cells)
set_target_properties(annflim-published annflim-cell-stream PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
