"""The tests, in packages that mirror the source. `integration` runs several parts together.

Every directory needs an `__init__.py`: modules are then imported as `tests.models.test_mlp`, so
two files may share a name and no directory shadows another package.
"""
