"""Find the tables of a page, and read each cell as a field.

    first reading -> regions -> warp -> rules and gaps -> grid -> cells -> constraints

writing        the characters and numbers of the page's first reading, as arrays
strokes        maps of the page's long horizontal and vertical strokes
regions        where a table may be: connected rules, or numbers that line up
warp           the coordinates in which a region's rows and columns are straight
rules          the positions of the rules, from projection profiles
edges          which of those rules are edges of a table
gaps           the row and column edges that have no rule
grid           a table's edges, and which cell a point is in
detection      combines the above into the grids of a page
cells          which characters each cell holds, and which cells are read
segments       the localize stage for those cells
reader         runs the chain on those cells, in one batch
merge          puts the cells' values into the page's trace
column_format  what nearly all cells of a column have in common
totals         rows and columns that sum the others
resolution     applies formats, patterns and totals to the cells' readings
page           the entry points, for all tables of a page
profiles       peaks and counts in projection profiles
settings       every threshold
"""
