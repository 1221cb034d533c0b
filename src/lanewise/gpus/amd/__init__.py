"""What AMD's GPU families share."""
