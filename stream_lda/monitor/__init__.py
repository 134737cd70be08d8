"""What the daemon shows of itself: metrics, probes and the HTTP server."""
