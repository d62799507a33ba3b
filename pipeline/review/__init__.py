"""Manual review: correct the numbers that need review, and add those that were missed.

`recognize review` builds an HTML page from results. The page saves a corrections file, which
`recognize export` merges into the results.

items              the unit of review: a number, a whole field or a whole table cell
selection          selects the items to list and the pages to embed as full images
crops              reloads a number's page and crops the number
page_images        encodes crops and full pages as data URLs
page_entries       serializes a page's items and images for the review page
table_entries      serializes a page's tables for the review page's grids
parallel_entries   builds those entries in a process pool
field_constraints  serializes each field's constraints, for validation in the browser
html_page          assembles the review page from the entries and assets/
corrections        parses and validates the corrections file
merge              matches corrections to results and applies them
number_edits       confirms, splits and inserts numbers
table_layout       the rows and columns of a table after merges, splits and removals
table_geometry     converts between table coordinates and boxes on the page
table_edits        applies the corrections of whole cells and of layouts
table_sums         finds a table's sums, and adapts them to an edited layout
table_decimals     evaluates a table's checks under the decimal mark that its cells show
check_reasons      updates the review reasons of fields and cells whose checks have changed
"""
