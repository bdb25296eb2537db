# The facts that `hanria-site check` compares with this repository's documents.
# The site's own facts are in data/facts.yaml.
track:
  version:
    kind: version
    source: { file: src/hanria/skill/constants.py, pattern: '^__version__ = "(.+)"' }
    names: [hanria]
    previous: [0.8.0]
  python:
    kind: minimum
    source: { file: pyproject.toml, key: project.requires-python, pattern: '[\d.]+' }
    names: [Python]
    previous: ["3.11"]
  skill_python:
    kind: minimum
    source: { file: src/hanria/skill/constants.py, pattern: '^MIN_PYTHON_VERSION = "(.+)"' }
    names: [Python]
exclude: [tests/]
