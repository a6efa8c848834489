"""The one grower. A learner plugs into it through a ``Rule``."""
