"""The compact learner: a search for the most accurate tree of its size."""
