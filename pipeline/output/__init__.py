"""Write page results as text, JSON Lines, CSV or a workbook, and read JSON Lines back."""
