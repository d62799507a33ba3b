"""The `recognize` command. `main.py` dispatches to one module per subcommand.

NumPy, OpenCV and the modules that need them are imported inside functions. That keeps --help fast,
and lets `options.limit_library_threads` run before NumPy creates its thread pool.
"""
