"""The review page: the queue of every study, and the decisions that people make on it."""
