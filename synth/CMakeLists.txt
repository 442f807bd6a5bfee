annflim_library(. USES annflim_pipeline)
annflim_program(annflim-synth main.cpp annflim_synth annflim_cli)
