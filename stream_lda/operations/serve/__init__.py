"""`stream-lda serve`: reads from Kafka, pushes to a stream, and recommendations over HTTP."""
