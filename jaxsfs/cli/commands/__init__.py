"""One module per subcommand.

Each has ``add_arguments(parser)`` and ``run(args) -> Outcome``, and its docstring is its line of help. A group
has ``COMMANDS`` instead. They reach the library through the lazy names of ``jaxsfs``, so that building the parser
imports nothing heavy.
"""
