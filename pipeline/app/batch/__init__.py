"""Batch processing: split input files into tasks, run them in parallel, and store the results.

Start with `run.py`. It passes the tasks of `job.py` through an executor (`scheduling.py`,
`processes.py` or `cluster.py`) into a sink (`sinks.py`), which keeps a `journal.py` for --resume.
"""
