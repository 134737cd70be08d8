"""A whole deployment on this machine: local servers, a synthetic newswire and the daemon."""
