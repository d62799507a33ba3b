"""Glyph normalization and feature extraction. Every function maps NumPy arrays to arrays.

A glyph is a (size, size) float32 image of one character, with ink at 1 and background at 0.
"""
