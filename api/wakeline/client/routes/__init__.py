"""Each route of the API, once for both clients."""
