find_package(Torch REQUIRED)

annflim_library(. USES annflim_synth annflim_scenes PRIVATE Eigen3::Eigen hwy::hwy)
# All that includes LibTorch, which is slow to compile and to load.
annflim_library(torch USES annflim_train PRIVATE torch)

annflim_library(validation USES annflim_synth PRIVATE Eigen3::Eigen)

find_package(Protobuf CONFIG REQUIRED)
find_package(ONNX REQUIRED)
annflim_library(onnx USES annflim_network PRIVATE ONNX::onnx protobuf::libprotobuf)

annflim_program(annflim-export onnx/main.cpp annflim_onnx annflim_cli)
annflim_program(annflim-validate validation/main.cpp annflim_validation annflim_cli)
annflim_program(annflim-train main.cpp annflim_torch annflim_cli)
