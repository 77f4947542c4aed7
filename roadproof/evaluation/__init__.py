"""Judging predictions: the tables of scores, the contract, the bundle and its verification."""
