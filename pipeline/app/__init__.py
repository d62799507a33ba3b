"""The user interfaces: the command line, batches, the debug report, the server and the lessons."""
