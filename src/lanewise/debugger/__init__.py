"""A source-level debugger for checked launches. docs/debugger.md is its manual."""
