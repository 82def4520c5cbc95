"""The optimisers that propose a generation, and a model as they see it. They know nothing of trials."""
