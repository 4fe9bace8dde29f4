"""What stands in for the servers, the model and the tools."""
