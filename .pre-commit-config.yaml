# The static checks of .ci/run, with the project's own tools. Enable with `uvx pre-commit install`.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: uv run ruff check --force-exclude
        language: system
        types: [python]
        require_serial: true
      - id: ruff-format
        name: ruff format
        entry: uv run ruff format --force-exclude
        language: system
        types: [python]
        require_serial: true
      # These two check the whole package, since a change can break a file that it does not touch.
      - id: mypy
        name: mypy
        entry: uv run mypy --strict
        language: system
        files: \.py$|^pyproject\.toml$
        pass_filenames: false
      - id: lint-imports
        name: lint-imports
        entry: uv run lint-imports --no-cache
        language: system
        files: \.py$|^pyproject\.toml$
        pass_filenames: false
