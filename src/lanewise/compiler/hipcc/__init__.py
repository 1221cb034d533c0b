"""`lanewise hipcc`: whole HIP programs, with their host code."""
