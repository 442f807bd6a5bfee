# What the runtime needs. The trainer and the tests find their own packages.
# Each call names a conda-forge package, so that one message can list all that are missing.
set(missing_packages "")

macro(annflim_find_package conda_name package)
  find_package(${package} QUIET ${ARGN})
  if(NOT ${package}_FOUND)
    list(APPEND missing_packages ${conda_name})
  endif()
endmacro()

# For libraries that can come without a CMake package.
macro(annflim_find_header conda_name target header)
  find_path(${target}_INCLUDE_DIR ${header} PATH_SUFFIXES utf8cpp)
  if(NOT ${target}_INCLUDE_DIR)
    list(APPEND missing_packages ${conda_name})
  endif()
  add_library(${target} INTERFACE)
  target_include_directories(${target} SYSTEM INTERFACE ${${target}_INCLUDE_DIR})
endmacro()

annflim_find_package(cli11 CLI11 2.4)
annflim_find_package(eigen Eigen3 5 NO_MODULE)
annflim_find_package(fast_float FastFloat)
annflim_find_package(fmt fmt 10)
annflim_find_package(freetype Freetype 2.10 MODULE)
annflim_find_package("hdf5 highfive" HighFive 3)
annflim_find_package(indicators indicators)
annflim_find_package(libhwy hwy 1.2)
annflim_find_package(libpng PNG)
annflim_find_package(libtiff TIFF 4.5 MODULE)
annflim_find_package(libzip libzip)
annflim_find_package(muparser muparser)
annflim_find_package(nlohmann_json nlohmann_json)
annflim_find_package(pugixml pugixml)
annflim_find_package(zlib ZLIB)
find_package(Threads REQUIRED)

# Its own package would bring in OpenSSL and compression, which a page on this computer has no use for.
annflim_find_header(cpp-httplib httplib httplib.h)
target_link_libraries(httplib INTERFACE $<$<BOOL:${WIN32}>:ws2_32>)
annflim_find_header(inja inja inja/inja.hpp)
annflim_find_header(libboost-headers boost_math boost/math/tools/minima.hpp)
target_compile_definitions(boost_math INTERFACE BOOST_MATH_STANDALONE)
annflim_find_header(libdeflate deflate libdeflate.h)
find_library(deflate_LIBRARY deflate)
target_link_libraries(deflate INTERFACE ${deflate_LIBRARY})
annflim_find_header(lz4-c lz4 lz4frame.h)
find_library(lz4_LIBRARY lz4)
target_link_libraries(lz4 INTERFACE ${lz4_LIBRARY})
annflim_find_header(utfcpp utfcpp utf8.h)
annflim_find_header(xxhash xxhash xxhash.h)
target_compile_definitions(xxhash INTERFACE XXH_INLINE_ALL)

find_file(ANNFLIM_FONT OpenSans-Regular.ttf PATHS ${CMAKE_SYSTEM_PREFIX_PATH} ENV CMAKE_PREFIX_PATH
  PATH_SUFFIXES fonts share/fonts/truetype/open-sans DOC "The font that is built into the program")
if(NOT ANNFLIM_FONT)
  list(APPEND missing_packages font-ttf-opensans)
endif()

if(missing_packages)
  list(JOIN missing_packages " " names)
  message(FATAL_ERROR "annflim cannot be built here, since these are missing or too old: ${names}\n"
    "With conda, run `conda install -c conda-forge gxx ${names}`, and set CMAKE_PREFIX_PATH=$CONDA_PREFIX. "
    "Or use the wheel or the archive from `scripts/run package`, which need none of them.")
endif()
