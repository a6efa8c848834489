"""The one kind of tree that every learner makes: predicting with it, saving it and loading it."""
