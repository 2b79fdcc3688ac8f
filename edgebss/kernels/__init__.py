"""numba source. It is compiled when the wheel is built, and never imported at run time."""
