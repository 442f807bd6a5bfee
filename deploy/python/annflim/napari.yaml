name: annflim
display_name: annflim
contributions:
  commands:
    - id: annflim.read
      title: Read FLIM data or a result
      python_name: annflim._napari.reader:get_reader
    - id: annflim.fit
      title: Fit lifetimes
      python_name: annflim._napari.widget:FitWidget
  readers:
    - command: annflim.read
      accepts_directories: false
      filename_patterns:
        ["*.sdt", "*.spc", "*.ptu", "*.pt3", "*.ht3", "*.phu", "*.bin", "*.ics", "*.flim", "*.json", "*.h5", "*.hdf5"]
  widgets:
    - command: annflim.fit
      display_name: Fit lifetimes
