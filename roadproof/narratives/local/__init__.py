"""The reader that needs no key: a glossary, rules, and a model of the study's labels."""
