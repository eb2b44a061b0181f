"""The subcommands. Each has ``PARTS``: named functions that yield figures."""
