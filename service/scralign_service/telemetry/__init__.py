"""Timing histograms from devices, merged by addition."""
