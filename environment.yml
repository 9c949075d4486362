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
  # On Linux, `make` adds software OpenGL: mesa-llvmpipe libegl libgl libopengl.
  - pip:
      - mujoco==4.2.0
      - openai>=3.77,<4
      - -e .
