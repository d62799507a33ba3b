"""The chain and its commands: start at `runner`."""
