# From the checkout: `micromamba create -f environment.yml` (or conda), activate it, and run `dvc repro`.
name: vikrepro
channels:
  - conda-forge
dependencies:
  - python=3.15
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[notebooks,dev]
