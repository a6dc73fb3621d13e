# The site's menu.
root: README
subtrees:
  - caption: Using ensel
    entries:
      - file: docs/tutorial
      - file: docs/choosing
      - file: docs/paid-models
      - file: docs/early-exit
      - file: docs/deploying
      - file: docs/workflow
      - file: docs/plugins
  - caption: Reference
    entries:
      - file: docs/data
      - file: docs/config
      - file: docs/results
      - file: docs/api
      - file: docs/method
  - caption: Evidence
    entries:
      - file: docs/reproductions
      - file: docs/benchmarks
  - caption: Project
    entries:
      - file: CHANGELOG
      - file: CONTRIBUTING
      - file: docs/architecture
