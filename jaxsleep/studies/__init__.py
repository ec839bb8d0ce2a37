"""Grids of learners and adversaries: study files, their results, plots and reports."""
