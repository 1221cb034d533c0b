"""AMD Southern Islands (GCN 1.0)."""
