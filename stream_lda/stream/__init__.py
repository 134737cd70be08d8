"""Kafka and the two loops. Start with `scorer`, then `learner`; `daemon` puts them together."""
