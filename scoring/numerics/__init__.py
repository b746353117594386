"""Numerical routines: regression, kernels, decompositions and calibration."""
