name: evosent
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - pip:
      # pyproject.toml states the dependencies, and this file pins them.
      - --constraint .ci/constraints.txt
      - --editable .[test]
