"""The jobs as functions, a file for each: check everything, run, and clean up whatever happens.

Keyword arguments are a command's flags, with underscores. Beam's options are among them, such as
`runner="DaskRunner"`; `beam_flags` also takes those as a list, as a command line has them.
"""
