"""API keys, and the browser tokens that they sign."""
