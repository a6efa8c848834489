"""The ``.names``, ``.data`` and ``.costs`` files of C4.5 and C5.0."""
