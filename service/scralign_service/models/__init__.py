"""The registry: numbered versions that never change, and channels that point at them."""
