# The environment of jobs under --software-deployment-method conda.
# tagloom is on no registry, so pip installs it from the clone, which rules/common.smk names.
channels:
  - conda-forge
dependencies:
  - python =3.14
  - pip
  - pip:
      - --editable ${TAGLOOM_CLONE}
