"""The bundled model's recipe."""
