"""Four short lessons on neurons and networks, which run on the MLP that classifies the digits.

Each lesson's module has a function `build_lesson`. The text uses the notation of the course
slides: inputs e1 and e2, weights w1 and w2, bias wS, weighted sum x, and output s.
"""
