"""The debug report, which visualizes the values in a `Trace`. The stages draw nothing.

report         writes the HTML page and, next to it, each stage's artifacts
field_runs     pairs the trace of each form field with the result that is reported for it
artifacts      converts each stage's output to PNG, NPY and JSON files
serialization  converts the same output to JSON for the scripts in assets/
"""
