"""The page that plots frame rates, and the links that open it."""
