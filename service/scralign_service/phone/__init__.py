"""Links that let a phone run a model in its browser, and a port by which it can reach us."""
