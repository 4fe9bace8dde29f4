"""Where builders work: sandboxes, and the git repositories that outlive them."""
