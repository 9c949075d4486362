name: astra-embodied
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - jupyterlab
  - papermill
  - ipywidgets
  - numpy
  - matplotlib-base
  - seaborn-base
  - nbval
