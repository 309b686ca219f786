"""From annotated images to a model file. Knows nothing of HTTP, jobs or databases."""
