# What the runtime needs. The trainer and the tests find their own packages.
find_package(CLI11 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(FastFloat REQUIRED)
find_package(fmt REQUIRED)
find_package(Freetype REQUIRED)
find_package(HighFive REQUIRED)
find_package(hwy REQUIRED)
find_package(indicators REQUIRED)
find_package(libdeflate REQUIRED)
find_package(libzip REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PNG REQUIRED)
find_package(pugixml REQUIRED)
find_package(Threads REQUIRED)
find_package(TIFF MODULE REQUIRED)
find_package(ZLIB REQUIRED)


# For libraries of headers alone that come without a CMake package.
function(annflim_find_header target header)
  find_path(${target}_INCLUDE_DIR ${header} PATH_SUFFIXES utf8cpp REQUIRED)
  add_library(${target} INTERFACE)
  target_include_directories(${target} SYSTEM INTERFACE ${${target}_INCLUDE_DIR})
endfunction()
# Its own package would bring in OpenSSL and compression, which a page on this computer has no use for.
annflim_find_header(httplib httplib.h)
annflim_find_header(utfcpp utf8.h)
annflim_find_header(xxhash xxhash.h)
target_compile_definitions(xxhash INTERFACE XXH_INLINE_ALL)

find_file(ANNFLIM_FONT OpenSans-Regular.ttf PATHS ${CMAKE_SYSTEM_PREFIX_PATH} ENV CMAKE_PREFIX_PATH
  PATH_SUFFIXES fonts share/fonts/truetype/open-sans REQUIRED DOC "The font that is built into the program")
