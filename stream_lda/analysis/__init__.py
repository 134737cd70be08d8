"""Judge a model, and choose its settings: what `evaluate` and `tune` do."""
