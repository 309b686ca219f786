"""How a model gets from the service into a running program, and its timings get back."""
