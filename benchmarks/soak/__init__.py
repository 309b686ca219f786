"""A long run of random kills, outside CI."""
