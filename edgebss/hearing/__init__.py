"""Fitting the sound to the wearer's ears, safely."""
