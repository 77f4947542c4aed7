"""Asset factories, one module per stage: load, call the library, record the result."""
