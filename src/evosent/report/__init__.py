"""Plots, tables and HTML."""
