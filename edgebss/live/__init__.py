"""The live chain and its stages."""
