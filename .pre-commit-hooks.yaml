- &hook
  id: diffproof
  name: diffproof
  description: Report what the change broke, anywhere in the repository.
  entry: diffproof hook
  language: python
  # We ask git for the change: pre-commit passes no deleted files, and splits long lists.
  pass_filenames: false
  always_run: true
  require_serial: true
  # Otherwise the warnings of a passing hook would be hidden.
  verbose: true
  stages: [pre-commit, pre-merge-commit]
  minimum_pre_commit_version: "3.2.0"

- <<: *hook
  id: diffproof-syntax
  name: diffproof (syntax)
  description: Report new syntax errors, for the project's oldest Python.
  entry: diffproof hook --only syntax

- <<: *hook
  id: diffproof-type
  name: diffproof (type)
  description: Report new type errors, in untouched files too.
  entry: diffproof hook --only type

- <<: *hook
  id: diffproof-lint
  name: diffproof (lint)
  description: Report new ruff findings.
  entry: diffproof hook --only lint

- <<: *hook
  id: diffproof-architecture
  name: diffproof (architecture)
  description: Report new breaches of conventions and import contracts, and new secrets.
  entry: diffproof hook --only architecture

- <<: *hook
  id: diffproof-constraint
  name: diffproof (constraint)
  description: Report new values that reach an operation or a bound that cannot take them.
  entry: diffproof hook --only constraint

- <<: *hook
  id: diffproof-integrity
  name: diffproof (integrity)
  description: Report new breaks of dependencies, imports, migrations, packaging and names in strings.
  entry: diffproof hook --only integrity
