"""Training jobs: a durable queue, and a child process for each training."""
