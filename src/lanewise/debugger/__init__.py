"""A source-level debugger for checked launches. docs/reference/debugger.md is its manual."""
