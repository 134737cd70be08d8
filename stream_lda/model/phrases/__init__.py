"""Names and phrases: learning them, an article's keywords, a topic's label, and boilerplate."""
