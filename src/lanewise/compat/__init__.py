"""Other tools' flags and files, translated to ours."""
