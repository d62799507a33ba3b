"""Render results and traces as images and HTML, for reports, web pages and notebooks."""
