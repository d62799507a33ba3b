"""Factories, fake stages and drivers that several test modules share."""
