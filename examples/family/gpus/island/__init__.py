"""A made-up family: the instructions of Southern Islands, on a core whose arithmetic can be slowed."""
