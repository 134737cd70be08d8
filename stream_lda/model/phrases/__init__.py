"""Names and phrases: learning them, an article's keywords, and a topic's label."""
