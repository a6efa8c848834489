"""The commands' arguments and help. Each imports its work only when it runs, so that ``--help`` is quick."""
