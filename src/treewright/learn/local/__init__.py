"""Locally weighted C4.5, after Zhang (2016): for each row to classify, a tree on the training rows nearest to it."""
