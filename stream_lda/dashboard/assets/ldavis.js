// Follows d3 and pyLDAvis's own script in ldavis.html.
new LDAvis("#view", JSON.parse(document.getElementById("data").textContent));
