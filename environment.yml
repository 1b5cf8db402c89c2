# From the checkout: conda env create -f environment.yml, then conda activate llmgames, then
#   pip install --no-deps --no-build-isolation -e .
# (pip cannot check hashes and install a folder in one step.)
name: llmgames
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - make
  - ollama=0.24.0
  - pip
  - pip:
      - -r requirements.lock
