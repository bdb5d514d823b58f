default_install_hook_types: [pre-commit, pre-merge-commit]
repos:
  - repo: local
    hooks:
      - id: diffproof
        name: diffproof
        # The work tree's own, which any `make` target installs.
        entry: .venv/bin/diffproof hook
        language: system
        pass_filenames: false
        always_run: true
        verbose: true
