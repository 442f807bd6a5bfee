annflim_library(. USES annflim_study)
annflim_library(scenes USES annflim_synth)
annflim_program(annflim-synth main.cpp annflim_synth annflim_cli)
