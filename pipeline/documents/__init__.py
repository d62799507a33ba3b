"""Pages with a structure: the fields of forms, the cells of tables, and constraints on both."""
