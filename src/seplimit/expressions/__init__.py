"""The expression language of cuts, weights, variables and scores.

The semantics are those of ROOT's ``TTree::Draw``. An expression is parsed into a syntax tree,
which is evaluated on arrays. No part of it is executed as Python code.
"""
