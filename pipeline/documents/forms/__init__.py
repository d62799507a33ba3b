"""Read the named fields of a form.

field             one field's box and constraints
template_table    expands a table to a field per cell, and its totals to checks
cell_edges        places a table's cell edges on the reference's rules
template          a form's fields, tables and checks, from TOML or from --region
align             locates each field on a scan, using the next four modules
homography        estimates the global transform from the reference to a flat page
flow              estimates the local displacements that curl and folds add
verification      measures whether the aligned scan matches the reference around each field
image_operations  warping and contrast normalization
field_crops       crops the rectified neighbourhood of one field
field_localizer   selects the segments that belong to a field
reader            runs the chain on each field's crop, and builds the page's result
settings          the thresholds of alignment and of field reading

A transform named `to_x` is a 3 x 3 matrix that maps points into the coordinates of x.
"""
