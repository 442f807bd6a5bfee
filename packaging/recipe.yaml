# The whole toolchain as a conda package, for the CPU: `scripts/run conda-package`.
# It builds this checkout, or the repository that ANNFLIM_GIT_URL names.
context:
  git_url: ${{ env.get("ANNFLIM_GIT_URL", default="") }}

package:
  name: annflim
  version: 0.1.0

source:
  - if: git_url == ""
    then:
      path: ..
    else:
      git: ${{ git_url }}

build:
  script:
    env:
      CCACHE_DIR: ${{ env.get("CCACHE_DIR", default="/tmp/annflim-ccache") }}
      CCACHE_COMPILERCHECK: content
    content:
      - cmake -S . -B build -G Ninja $CMAKE_ARGS -DCMAKE_PREFIX_PATH=$PREFIX -DCMAKE_CXX_COMPILER_LAUNCHER=ccache
        -DANNFLIM_TESTS=OFF -DANNFLIM_CUDA=OFF -DANNFLIM_FONT=$PREFIX/fonts/OpenSans-Regular.ttf
      - cmake --build build --target programs
      - cmake --install build --strip

requirements:
  build: [gxx_linux-64 15.*, gcc_linux-64 15.*, sysroot_linux-64 2.28.*, ccache, cmake, ninja]
  host:
    - cli11 2.7.*
    - cpp-httplib 0.43.*
    - eigen 5.0.*
    - fast_float 8.*
    - fmt 12.*
    - font-ttf-opensans 3.*
    - freetype 2.*
    - hdf5 2.*
    - highfive 3.3.*
    - indicators 2.3.*
    - inja 3.5.*
    - libabseil
    - libboost-headers 1.91.*
    - libdeflate 1.*
    - libhwy 1.4.*
    - libonnx 1.22.*
    - libpng 1.6.*
    - libprotobuf
    - libtiff 4.7.*
    - libtorch 2.14.* cpu*
    - libutf8proc 2.*
    - libzip 1.*
    - lz4-c 1.10.*
    - mkl 2026.*
    - mkl-include 2025.3.*
    - muparser 2.3.*
    - nlohmann_json 3.12.*
    - pugixml 1.15.*
    - utfcpp 4.*
    - xxhash 0.8.*
    - zlib 1.3.*
  run:
    - libtorch 2.14.* cpu*
    - libonnx 1.22.*
    - mkl 2026.*

tests:
  - script:
      - test "$(annflim --version)" = "annflim 0.1.0"
      - annflim train --help

about:
  summary: Fast fluorescence lifetime imaging analysis
  license: BSD-3-Clause
  license_file: LICENSE
