"""Prior knowledge about the numbers (ranges, lists, checks), and its effect on their readings.

numeric_value      parses a text into its numeric value
value_constraints  the range and the value list of one number
expression         parses and evaluates a check among fields, such as `yes + no == valid`
posterior          computes each reading's probability, given the constraints
resolver           selects the reported reading, and marks numbers for review
check_results      evaluates a form's checks, and derives review reasons from them
settings           the thresholds of `posterior` and `resolver`
"""
