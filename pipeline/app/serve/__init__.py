"""`recognize serve`: the Try page, the Template page and an HTTP API, on the loopback interface.

server             the routes and the listening socket
connections        the timeout for idle connections
request_guards     the origin check and the size limits, applied before a request is handled
dispatcher         runs each request's handler in a worker process
read_handlers      the handlers of POST /read and of the Try page
template_drafts    the Template page's handlers that parse and validate a template
template_previews  the Template page's handlers that render the reference and aligned copies
toml_writer        formats keys and values as TOML

The pages are in assets/. They reuse the viewer and inspector scripts of the debug page.
"""
