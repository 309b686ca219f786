"""The faces and negatives that training draws on."""
