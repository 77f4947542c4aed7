"""The Claude reader. Importing it does not import the SDK: only sending does."""
