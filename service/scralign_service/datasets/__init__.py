"""Uploaded data sets: snapshots that never change, and names that point at the newest."""
